"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable

from bench.report.tables.layout import Record, Table

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def as_text(name: str) -> str:
    """Spreadsheets run a field that starts like a formula, unless an apostrophe comes first."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA) else name


def _field(value: str | float | None) -> str | float | None:
    if isinstance(value, str):
        return as_text(value)
    return value if value == value else None


def of_records(records: Iterable[Record]) -> str:
    """The first record's keys are the header, and all must have them in that order."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for place, record in enumerate(records):
        if place == 0:
            writer.writerow(map(as_text, record))
        writer.writerow(map(_field, record.values()))
    return text.getvalue()


def render(table: Table) -> str:
    return of_records(table.records())
