"""Writing a table in the format that a file's name asks for."""

from pathlib import Path

from bench.core.errors import UsageError
from bench.report.tables import latex, markdown, spreadsheet
from bench.report.tables.layout import Table
from bench.system.files import require_writable, write_text

RENDERERS = {".tex": latex.render, ".csv": spreadsheet.render, ".md": markdown.render}


def check_target(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file, such as {path / 'table1.tex'}")
    if path.suffix.lower() not in RENDERERS:
        raise UsageError(f"cannot tell the format of {path}; end its name with one of {', '.join(RENDERERS)}")


def write(table: Table, path: Path) -> Path:
    require_writable(path.parent, "folder")
    write_text(path, RENDERERS[path.suffix.lower()](table))
    return path
