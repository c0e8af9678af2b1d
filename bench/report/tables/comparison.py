"""Rows of models under columns of measures, with the best marked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.report import wording
from bench.report.measures import Measure
from bench.report.paper import PAPER
from bench.report.scope import Contest
from bench.report.statistics import leaders, seed_mean, spread_factor
from bench.report.tables.layout import NOTHING, Block, Entry, Row
from bench.store.results import Cell

LATER = "‡"
_CAUSE_LETTERS = 70


def entry(measure: Measure, cell: Cell) -> Entry:
    if share := measure.diverged(cell):
        return Entry("diverged", wording.percent(share), "diverged")
    values = measure.read(cell)
    if np.isnan(values).any():
        return Entry(NOTHING)
    factor = float(spread_factor(values)) if measure.ranked and values.min() < values.max() else math.nan
    return Entry(measure.show(float(values.mean())), "" if math.isnan(factor) else f"×/÷{wording.short(factor)}")


def column(measure: Measure, cells: Mapping[str, Cell]) -> dict[str, Entry]:
    """An entry for each model. Controls are not ranked, but one that beats the best is marked for it."""
    entries = {name: entry(measure, cell) for name, cell in cells.items()}
    if not measure.ranked:
        return entries
    values = {name: measure.by_seed(cell) for name, cell in cells.items() if entries[name].text != NOTHING}
    means = {name: seed_mean(seeds) for name, seeds in values.items()}
    ranked = {name: values[name] for name in values if means[name] < math.inf and cells[name].model.role != "control"}
    best, tied = leaders(ranked)
    beating = [name for name in means if best and means[name] < means[min(best)]]
    entries |= {name: replace(entries[name], mark="best") for name in best}
    entries |= {name: replace(entries[name], mark="tied") for name in tied}
    return entries | {name: replace(entries[name], mark="beats") for name in beating}


def block(contest: Contest, measures: Sequence[Measure], quoted: str = "") -> Block:
    """`quoted` names the table of the paper whose figures go under ours."""
    columns = [column(measure, contest.cells) for measure in measures]
    rollouts = any(measure.ranked for measure in measures)
    rows = []
    for model in contest.models:
        control = model.role == "control"
        if cell := contest.cells.get(model.name):
            entries = [entries[model.name] for entries in columns]
            unseen = rollouts and all(entry.mark != "diverged" for entry in entries)
            later = f" {LATER}" * bool(unseen and (cell.scalars("summary", "diverged") > 0).any())
            rows.append(Row(Entry(model.label + later, contest.shortfall(cell)), entries, control))
        else:
            status, cause = contest.absence(model.name)
            cause = cause if len(cause) <= _CAUSE_LETTERS else f"{cause[:_CAUSE_LETTERS]}…"
            rows.append(Row(Entry(model.label), [], control, remark=f"{status}: {cause}" if cause else status))
        if figures := PAPER.figures(quoted, contest.case.name, model.name):
            entries = [Entry(m.show(figures[m.key]) if m.key in figures else "") for m in measures]
            rows.append(Row(Entry(f"{model.label} (paper)"), entries, control, quoted=True))
    return Block(contest.case.label, rows, contest.case.group)


def legend(blocks: Sequence[Block], seeds: int) -> list[str]:
    """The notes that explain whatever marks the blocks hold."""
    rows = [row for block in blocks for row in block.rows]
    marks = {entry.mark for row in rows for entry in row.entries}
    several = f"Mean of {seeds} seeds; ×/÷f gives the 95% interval, from mean / f to mean × f."
    tied = "* A paired t-test on logarithms (Holm, 5%) cannot tell it from the best; a single seed is not tested."
    notes = {
        several if seeds > 1 else "One seed: no difference is claimed to be significant.": True,
        "Bold: the lowest.": "best" in marks,
        tied: "tied" in marks,
        "Controls come last and are not ranked.": any(row.control for row in rows),
        "† A control that beats the bold value.": "beats" in marks,
        "Diverged: with the share of rollouts; never ranked best.": "diverged" in marks,
        f"{LATER} Diverges later in the test rollout.": any(row.name.text.endswith(LATER) for row in rows),
        "(paper): as printed in the paper, for its own data and budget; not ranked.": any(row.quoted for row in rows),
    }
    return [note for note, needed in notes.items() if needed]
