"""Figures as files."""

import io
import re
from pathlib import Path

from PIL import Image

from bench.core.settings import digest
from bench.report.figures.canvas import DPI, Chart
from bench.system.files import atomic


def file_name(prefix: str, name: str) -> str:
    """Safe on every file system, and different for different names."""
    safe = re.sub(r"[^a-z0-9-]+", "-", name.lower()).strip("-")[:40]
    return f"{prefix}-{name}" if safe == name else f"{prefix}-{safe}-{digest(name)[:6]}"


def save(chart: Chart, folder: Path) -> list[Path]:
    """As PNG and PDF. Neither holds a date, so the same results give the same bytes."""
    pixels, pdf = io.BytesIO(), io.BytesIO()
    chart.figure.savefig(pixels, format="tiff", dpi=DPI)
    chart.figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    files = {folder / f"{chart.name}.png": small_png(Image.open(pixels)), folder / f"{chart.name}.pdf": pdf.getvalue()}
    for path, content in files.items():
        with atomic(path) as draft:
            draft.write_bytes(content)
    return list(files)


def small_png(image: Image.Image) -> bytes:
    """In 256 colours, which is a third of the size."""
    file = io.BytesIO()
    # Coverage keeps the rare colours, and k-means then puts the common ones back exactly.
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2000).save(file, "png", dpi=(DPI, DPI))
    return file.getvalue()
