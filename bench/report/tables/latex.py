"""Tables as booktabs floats.

A long table becomes several floats under one number, because longtable cannot be set in a two-column document.
Each is shrunk, never stretched, to the page.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from bench.report.tables.latex_text import escape
from bench.report.tables.layout import Block, Entry, Row, Table
from bench.report.wording import plain

PACKAGES = r"\usepackage{booktabs,graphicx,xcolor,colortbl}"
# With booktabs alone the table still compiles, without shrinking or colour.
_STAND_INS = r"\providecommand\resizebox[3]{#3}\providecommand\cellcolor[1]{}\providecommand\textcolor[2]{#2}"
_MATHS = {"Rel.L2": "Rel.$L_2$", "Rel.H1": "Rel.$H_1$", "Cz": "$C_z$", "k": "$k$"}
_LINES = 62  # of a float
_WIDE = 12  # columns, from which they are set closer
_QUEUED_FLOATS = 16  # LaTeX stops with an error when too many wait for a page


def _entry(entry: Entry) -> str:
    if entry.mark == "best":
        return rf"\cellcolor{{yellow!30}}\textbf{{{escape(entry.text)}}}"
    # The sign hangs in the gap between columns, so that the digits stay aligned.
    return escape(entry.text) + rf"\rlap{{{escape(entry.sign)}}}" * bool(entry.sign)


def _height(row: Row) -> float:
    return 1 + 0.7 * any(entry.detail for entry in (row.name, *row.entries))


def _row(table: Table, label: str, row: Row) -> Iterator[str]:
    lead = [escape(label)] * bool(table.header[0])
    texts = [_entry(entry) for entry in (row.name, *row.entries)]
    if row.quoted:
        texts = [rf"\textcolor{{black!60}}{{\textit{{{text}}}}}" for text in texts]
    if row.remark:
        texts.append(rf"\multicolumn{{{len(table.header) - 2}}}{{l}}{{\textit{{{escape(row.remark)}}}}}")
    yield " & ".join(lead + texts) + r" \\"
    if _height(row) > 1:
        details = [
            rf"\raisebox{{3pt}}[0pt]{{\tiny {escape(e.detail)}}}" * bool(e.detail) for e in (row.name, *row.entries)
        ]
        yield " & ".join([""] * len(lead) + details) + r" \\[-2.5pt]"


def _pages(table: Table) -> list[list[Block]]:
    """Whole blocks where they fit; a block taller than a page is cut."""
    pages: list[list[Block]] = [[]]
    used = 0.0
    for block in table.blocks:
        size = max(1, int((_LINES - 2) / max(map(_height, block.rows), default=1)))
        whole = sum(map(_height, block.rows)) + 2 <= _LINES
        for rows in [block.rows] if whole else [block.rows[at : at + size] for at in range(0, len(block.rows), size)]:
            height = sum(map(_height, rows)) + 2
            if pages[-1] and used + height > _LINES:
                pages, used = [*pages, []], 0
            pages[-1].append(replace(block, rows=rows))
            used += height
    return pages


def _tabular(table: Table, blocks: list[Block]) -> Iterator[str]:
    header = table.header if table.header[0] else table.header[1:]
    left = 1 + bool(table.header[0]) + table.text_columns
    yield rf"\begin{{tabular}}[b]{{{'l' * left}{'r' * (len(header) - left)}}}"
    yield r"\toprule"
    yield " & ".join(_MATHS.get(label) or escape(label) for label in header) + r" \\"
    for before, block in pairwise([Block("", []), *blocks]):
        yield r"\midrule"
        if block.group and block.group != before.group:
            yield rf"\multicolumn{{{len(header)}}}{{c}}{{\textit{{{escape(block.group)}}}}} \\ \midrule"
        for place, row in enumerate(block.rows):
            if place and row.control and not block.rows[place - 1].control:
                yield rf"\cmidrule{{{1 + bool(table.header[0])}-{len(header)}}}"
            yield from _row(table, block.label * (place == 0), row)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _float(table: Table, blocks: list[Block], first: bool) -> Iterator[str]:
    yield r"\begin{table*}[tp]"
    yield _STAND_INS
    if first:
        yield rf"\caption{{{escape(table.title)}. {escape(table.scale)}}}\label{{tab:bench-{table.name}}}"
    else:
        yield rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape(table.title)}, continued. {escape(table.scale)}}}"
    yield rf"\smallskip\centering\footnotesize\setlength{{\tabcolsep}}{{{2.5 if len(table.header) >= _WIDE else 5}pt}}"
    yield r"\resizebox{!}{\ifdim\height>0.76\textheight 0.76\textheight\else\height\fi}{%"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield "\n".join(_tabular(table, blocks)) + "}}"
    if notes := " ".join([*table.notes, *["These results are partial."] * bool(table.commands)]):
        yield rf"\par\smallskip{{\scriptsize\raggedright {escape(notes)}\par}}"
    yield r"\end{table*}"


def render(table: Table) -> str:
    lines = [f"% Made by afno-bench. Needs in the preamble: {PACKAGES}"]
    lines += [f"% To fill the rest: {plain(command)}" for command in table.commands]
    for place, blocks in enumerate(_pages(table)):
        lines += [r"\clearpage"] * (place > 0 and place % _QUEUED_FLOATS == 0)
        lines += _float(table, blocks, first=place == 0)
    return "\n".join(lines) + "\n"
