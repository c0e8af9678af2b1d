"""Tables as CSV."""

import csv
import io

from bench.report.tables.layout import Table

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def _field(value: str | float | None) -> str | float | None:
    if isinstance(value, str):
        # Spreadsheets run a field that starts like a formula, unless an apostrophe comes first.
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA) else value
    return value if value == value else None


def render(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for place, record in enumerate(table.records()):
        if place == 0:
            writer.writerow(record)
        writer.writerow(map(_field, record.values()))
    return text.getvalue()
