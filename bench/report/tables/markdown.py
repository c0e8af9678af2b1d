"""Tables as Markdown, padded so that they also read well in a terminal."""

import re

from bench.report.tables.layout import Entry, Table
from bench.report.wording import plain


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", plain(text))


def _entry(entry: Entry) -> str:
    text = f"**{escape(entry.text)}**" if entry.mark == "best" else escape(entry.text)
    text += escape(entry.signs)
    if entry.detail.startswith("±"):
        return f"{text} ± {entry.detail[1:]}"
    return f"{text} ({escape(entry.detail)})" if entry.detail else text


def _lines(table: Table) -> list[list[str]]:
    lines = [[escape(label) for label in table.header]]
    for block in table.blocks:
        label = escape(", ".join(filter(None, [block.label, block.group])))
        for place, row in enumerate(block.rows):
            name = f"*{_entry(row.name)}*" if row.control else _entry(row.name)
            # A cause would stretch its column; the other formats have room for it.
            entries = [_entry(entry) for entry in row.entries] or [row.remark.partition(":")[0]]
            line = ["" if place else label, name, *entries]
            lines.append(line + [""] * (len(table.header) - len(line)))
    return lines if table.header[0] else [line[1:] for line in lines]


def render(table: Table) -> str:
    lines, left = _lines(table), (2 if table.header[0] else 1) + table.text_columns
    widths = [max(3, *map(len, texts)) for texts in zip(*lines, strict=True)]
    lines.insert(1, [":" + "-" * (w - 1) if at < left else "-" * (w - 1) + ":" for at, w in enumerate(widths)])
    grid = [
        f"| {' | '.join((str.ljust if at < left else str.rjust)(text, widths[at]) for at, text in enumerate(line))} |"
        for line in lines
    ]
    causes = {f"{row.name.text} {row.remark}": None for b in table.blocks for row in b.rows if ":" in row.remark}
    parts = [f"**{escape(table.heading)}.** {escape(table.scale)}", "\n".join(grid), escape(" ".join(table.notes))]
    parts.append("\n".join(f"- {escape(cause)}" for cause in causes))
    parts += [f"These results are partial. To fill the rest:\n\n    {plain(command)}" for command in table.commands]
    return "\n\n".join(filter(None, parts)) + "\n"
