"""Tables as booktabs floats, in 8 pt type.

A table that is too wide for a 5.5-inch column is cut into parts that each repeat the models' names. One that is too
long becomes several floats under one number, because longtable cannot be set in a two-column document. On a narrower
page each part is shrunk, and it is never stretched.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.report.tables.latex_text import escape
from bench.report.tables.layout import Block, Entry, Row, Table
from bench.report.wording import plain

PACKAGES = r"\usepackage{booktabs,graphicx,xcolor,colortbl}"
# With booktabs alone the table still compiles, without shrinking or colour.
_STAND_INS = r"\providecommand\resizebox[3]{#3}\providecommand\cellcolor[1]{}\providecommand\textcolor[2]{#2}"
_MATHS = {"Rel.L2": "Rel.$L_2$", "Rel.H1": "Rel.$H_1$", "Cz": "$C_z$", "k": "$k$"}
_LINES = 44  # of a float
_PAGE_OF_NOTES = 5000  # letters
_QUEUED_FLOATS = 8  # LaTeX stops with an error when too many wait for a page
# In points: the column, a sign, the least space on each side of an entry, and the most reserved for names.
_WIDTH, _SIGN, _PADDING, _NAMES = 5.5 * 72.27, 4, 2, 130
_CAPITAL, _NARROW, _OTHER = 6.1, 3.0, 4.7  # the widths of letters, in points; digits may be bold


@dataclass(frozen=True)
class _Part:
    """One tabular: some columns of entries, for some blocks."""

    columns: range
    blocks: list[Block]

    @property
    def lines(self) -> float:
        return 2 + sum(map(_block_lines, self.blocks))


def _row_lines(row: Row) -> int:
    return 2 if any(entry.detail for entry in (row.name, *row.entries)) else 1


def _block_lines(block: Block) -> float:
    return sum(map(_row_lines, block.rows)) + (2 if block.label else 1)


def _rows(table: Table) -> list[Row]:
    return [row for block in table.blocks for row in block.rows]


def _room_for_signs(table: Table, column: int) -> float:
    return _SIGN * max((len(row.entries[column].signs) for row in _rows(table) if row.entries), default=0)


def _letter_width(letter: str) -> float:
    if letter in " .,-()il":
        return _NARROW
    return _CAPITAL if letter.isupper() or letter in "±×÷%" else _OTHER


def _width(label: str, entries: Sequence[Entry]) -> float:
    texts = [label, *(text for entry in entries for text in (entry.text, entry.detail))]
    return max(sum(map(_letter_width, text)) for text in texts) + 2 * _PADDING


def _widths(table: Table) -> tuple[float, list[float]]:
    """Estimates of the room beside the names, and of each column of entries."""
    rows = _rows(table)
    room = _WIDTH - min(_NAMES, _width(table.header[1], [row.name for row in rows]) - _PADDING)
    return room, [
        _width(label, [row.entries[column] for row in rows if row.entries]) + _room_for_signs(table, column)
        for column, label in enumerate(table.header[2:])
    ]


def _column_groups(table: Table) -> list[range]:
    """As few as fit the width, filled from the left."""
    (room, widths), starts = _widths(table), [0]
    for column in range(1, len(widths)):
        if sum(widths[starts[-1] : column + 1]) > room:
            starts.append(column)
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(widths)], strict=True)]


def _padding(table: Table, columns: range) -> float:
    """Half of any spare room goes between the columns; the rest allows for a wider font."""
    room, widths = _widths(table)
    spare = max(0, room - sum(widths[columns.start : columns.stop]))
    return min(_PADDING + spare / (4 * len(columns)), 6)


def _short_blocks(table: Table) -> Iterator[Block]:
    """Whole blocks where they fit; a block taller than a page is cut."""
    for block in table.blocks:
        size = math.ceil(len(block.rows) / math.ceil(_block_lines(block) / (_LINES - 4))) or 1
        yield from (replace(block, rows=block.rows[at : at + size]) for at in range(0, len(block.rows), size))


def _floats(table: Table) -> list[list[_Part]]:
    floats: list[list[_Part]] = [[]]
    for columns in _column_groups(table):
        for block in _short_blocks(table):
            parts = floats[-1]
            if parts and sum(part.lines for part in parts) + _block_lines(block) > _LINES:
                floats.append([_Part(columns, [block])])
            elif parts and parts[-1].columns == columns:
                parts[-1].blocks.append(block)
            else:
                parts.append(_Part(columns, [block]))
    return floats


def _text(entry: Entry, row: Row) -> str:
    if entry.mark == "best":
        return rf"\cellcolor{{yellow!30}}\textbf{{{escape(entry.text)}}}"
    return rf"\textcolor{{black!60}}{{\textit{{{escape(entry.text)}}}}}" if row.quoted else escape(entry.text)


def _with_signs(text: str, signs: str, room: float) -> str:
    """Every entry of a column leaves the same room for signs, so that the digits stay aligned."""
    return rf"{text}\makebox[{room:g}pt][l]{{{escape(signs)}}}" if room else text


def _row(row: Row, rooms: dict[int, float]) -> Iterator[str]:
    """`rooms` has the columns to show, each with its room for signs."""
    texts = [_text(row.name, row) + escape(row.name.signs)]
    if row.remark:
        yield rf"{texts[0]} & \multicolumn{{{len(rooms)}}}{{l}}{{\textit{{{escape(row.remark)}}}}} \\"
        return
    entries = [(row.entries[column], room) for column, room in rooms.items()]
    yield " & ".join(texts + [_with_signs(_text(entry, row), entry.signs, room) for entry, room in entries]) + r" \\"
    details = [(entry.detail, room) for entry, room in [(row.name, 0), *entries]]
    if any(detail for detail, _ in details):
        grey = [_with_signs(rf"\textcolor{{black!60}}{{{escape(d)}}}", "", room) if d else "" for d, room in details]
        yield " & ".join(grey) + r" \\"


def _tabular(table: Table, part: _Part) -> Iterator[str]:
    rooms = {column: _room_for_signs(table, column) for column in part.columns}
    labels = [_MATHS.get(label) or escape(label) for label in table.header]
    aligns = "".join("l" if column < table.text_columns else "r" for column in part.columns)
    yield rf"\begin{{tabular}}[b]{{@{{}}l{aligns}}}"
    yield r"\toprule"
    yield " & ".join([labels[1], *(_with_signs(labels[2 + at], "", room) for at, room in rooms.items())]) + r" \\"
    for block in part.blocks:
        yield r"\midrule"
        if block.label:
            title = escape(", ".join(filter(None, [block.label, block.group])))
            yield rf"\multicolumn{{{1 + len(rooms)}}}{{c}}{{\textit{{{title}}}}} \\"
        for place, row in enumerate(block.rows):
            if place and row.control and not block.rows[place - 1].control:
                yield rf"\cmidrule{{1-{1 + len(rooms)}}}"
            yield from _row(row, rooms)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _float(table: Table, parts: list[_Part], first: bool) -> Iterator[str]:
    yield r"\begin{table*}[tp]"
    yield _STAND_INS
    if first:
        yield rf"\caption{{{escape(table.title)}. {escape(table.scale)}}}\label{{tab:bench-{table.name}}}"
    else:
        yield rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape(table.title)}, continued. {escape(table.scale)}}}"
    yield r"\centering\footnotesize"
    notes = " ".join([*table.notes, "These results are partial."] if table.commands else table.notes)
    height = f"{max(0.4, min(0.76, 0.86 - len(notes) / _PAGE_OF_NOTES)):.2f}\\textheight"
    for part in parts:
        yield rf"\par\smallskip\setlength{{\tabcolsep}}{{{_padding(table, part.columns):.1f}pt}}%"
        yield rf"\resizebox{{!}}{{\ifdim\height>{height} {height}\else\height\fi}}{{%"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield "\n".join(_tabular(table, part)) + "}}"
    if notes:
        yield rf"\par\smallskip{{\raggedright {escape(notes)}\par}}"
    yield r"\end{table*}"


def render(table: Table) -> str:
    lines = [f"% Made by afno-bench. Needs in the preamble: {PACKAGES}"]
    lines += [f"% To fill the rest: {plain(command)}" for command in table.commands]
    for number, parts in enumerate(_floats(table), 1):
        lines += _float(table, parts, first=number == 1)
        if number % _QUEUED_FLOATS == 0:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"
