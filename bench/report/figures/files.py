"""Figures as files."""

import io
import re
from pathlib import Path

from PIL import Image

from bench.core.errors import UsageError
from bench.core.settings import digest
from bench.report.figures.canvas import DPI, Chart
from bench.system.files import atomic, require_writable

_UNDATED: dict[str, dict[str, None] | None] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": None}


def file_name(prefix: str, name: str) -> str:
    """Safe on every file system, and different for different names."""
    safe = re.sub(r"[^a-z0-9-]+", "-", name.lower()).strip("-")[:40]
    return f"{prefix}-{name}" if safe == name else f"{prefix}-{safe}-{digest(name)[:6]}"


def check_target(path: Path, *others: str) -> None:
    """`others` are further suffixes that the caller can write."""
    if path.is_dir() or path.suffix.lower() not in (*others, *_UNDATED):
        raise UsageError(f"cannot tell the format of {path}; name a file ending in {', '.join([*others, *_UNDATED])}")


def render(chart: Chart, suffix: str) -> bytes:
    """No format holds a date, so the same results give the same bytes."""
    file = io.BytesIO()
    chart.figure.savefig(file, format="tiff" if suffix == ".png" else suffix[1:], dpi=DPI, metadata=_UNDATED[suffix])
    return small_png(Image.open(file)) if suffix == ".png" else file.getvalue()


def write(chart: Chart, path: Path) -> Path:
    require_writable(path.parent, "folder")
    with atomic(path) as draft:
        draft.write_bytes(render(chart, path.suffix.lower()))
    return path


def save(chart: Chart, folder: Path) -> list[Path]:
    """As PNG and PDF, under its own name."""
    return [write(chart, folder / f"{chart.name}{suffix}") for suffix in (".png", ".pdf")]


def small_png(image: Image.Image) -> bytes:
    """In 256 colours, which is a third of the size."""
    file = io.BytesIO()
    # Coverage keeps the rare colours, and k-means then puts the common ones back exactly.
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2000).save(file, "png", dpi=(DPI, DPI))
    return file.getvalue()
