"""Rows of models under columns of measures, with the best marked."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.report import learning, wording
from bench.report.authorship import is_published
from bench.report.intervals import spread_factor
from bench.report.measures import Measure, directed
from bench.report.scope import Contest
from bench.report.significance import APART
from bench.report.tables.layout import NOTHING, Block, Entry, Quoted, Row
from bench.store.results import Cell

_CAUSE_LETTERS = 70
NOTES = {
    "*": f"* A moderated t-test (5%) cannot tell it from the bold value, nor are its seeds {APART} times as high.",
    "§": "§ The best published model, where the bold one is not published.",
    "°": "° Likewise not told from that model.",
    "†": "† A control that beats the bold value.",
    "‡": "‡ Diverges later in the test rollout.",
    **learning.NOTES,
}


def entry(measure: Measure, cell: Cell, deviation: bool = False) -> Entry:
    """The mean over seeds, with its interval or else their standard deviation."""
    if share := measure.diverged(cell):
        return Entry("diverged", wording.percent(share), "diverged")
    if cause := measure.withheld(cell):
        return Entry(cause)
    values = measure.read(cell)
    if np.isnan(values).any():
        return Entry(NOTHING)
    text = measure.show(float(values.mean()))
    if not values.min() < values.max() < math.inf:
        return Entry(text)
    if deviation:
        return Entry(text, f"±{wording.compact(float(values.std(ddof=1)), 2)}")
    factor = float(spread_factor(values)) if measure.ranked else math.nan
    return Entry(text, wording.spread(factor))


def is_ranked(cell: Cell) -> bool:
    return cell.model.role != "control"


def rivals(contest: Contest, published: bool = False) -> set[str]:
    """The models that a leader is tested against, whichever of them are shown."""
    return {name for name, cell in contest.everyone.items() if (is_published if published else is_ranked)(cell)}


def column(measure: Measure, contest: Contest, deviation: bool = False) -> dict[str, Entry]:
    """An entry for each model. Controls are not ranked, but one that beats the best is marked for it."""
    measure = directed(measure, contest.everyone.values())
    entries = {name: entry(measure, cell, deviation) for name, cell in contest.cells.items()}
    means = {name: measure.mean(cell) for name, cell in contest.cells.items()} if measure.ranked else {}
    finite = sorted((name for name, mean in means.items() if math.isfinite(mean)), key=means.__getitem__)
    ranked, published = ([name for name in finite if name in rivals(contest, only)] for only in (False, True))
    if not ranked:
        return entries
    pairs, lowest = contest.pairs(measure), means[ranked[0]]
    best = {name for name in ranked if means[name] == lowest}
    signs = {"*": pairs.alike(ranked[0], rivals(contest)) - best, "†": {n for n in finite if means[n] < lowest}}
    if published and published[0] not in best:
        signs |= {"§": {published[0]}, "°": pairs.alike(published[0], rivals(contest, published=True)) - signs["*"]}
    for name in finite:
        own = "".join(sign for sign, names in signs.items() if name in names)
        entries[name] = replace(entries[name], mark="best" if name in best else "", signs=own)
    return entries


def block(contest: Contest, measures: Sequence[Measure], quoted: Quoted | None, deviation: bool) -> Block:
    columns = [column(measure, contest, deviation) for measure in measures]
    rollouts = any(measure.ranked for measure in measures)
    rows = []
    for model in contest.models:
        control = model.role == "control"
        if cell := contest.cells.get(model.name):
            entries = [entries[model.name] for entries in columns]
            unseen = rollouts and all(entry.mark != "diverged" for entry in entries)
            later = "‡" if unseen and (cell.scalars("summary", "diverged") > 0).any() else ""
            name = Entry(model.label, contest.shortfall(cell), signs=later + learning.sign(cell))
            rows.append(Row(name, entries, control, cell=(contest.study.manifest.study, contest.case.name, model.name)))
        else:
            status, cause = contest.absence(model.name)
            cause = cause if len(cause) <= _CAUSE_LETTERS else f"{cause[:_CAUSE_LETTERS]}…"
            rows.append(Row(Entry(model.label), [], control, remark=f"{status}: {cause}" if cause else status))
        if quoted and (figures := quoted.figures(contest.case.name, model.name)):
            entries = [Entry(m.show(figures[m.key]) if m.key in figures else "") for m in measures]
            rows.append(Row(Entry(f"{model.label} ({quoted.source})"), entries, control, quoted=True))
    return Block(contest.case.label, rows, contest.case.group)


def legend(blocks: Sequence[Block], seeds: int) -> list[str]:
    """The notes that explain whatever marks the blocks hold."""
    rows = [row for block in blocks for row in block.rows]
    entries = [entry for row in rows for entry in (row.name, *row.entries)]
    marks, signs = {entry.mark for entry in entries}, {sign for entry in entries for sign in entry.signs}
    details = {entry.detail[:1] for entry in entries}
    notes = {
        f"Mean of {seeds} seeds." if seeds > 1 else "One seed: no difference is claimed to be significant.": True,
        "×/÷f gives the 95% interval, from mean / f to mean × f.": "×" in details,
        "± gives the standard deviation over seeds.": "±" in details,
        "Bold: the lowest.": "best" in marks,
        "Controls come last and are not ranked.": any(row.control for row in rows),
        "Diverged: with the share of rollouts; never ranked best.": "diverged" in marks,
    }
    notes |= {note: sign in signs for sign, note in NOTES.items()}
    return [note for note, needed in notes.items() if needed]
