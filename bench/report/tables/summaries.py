"""Tables with a column for each problem: the summary and the ranking."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.report import learning, wording
from bench.report.measures import COSTS, TRAINING_WORK, at_step, rank_step
from bench.report.scope import Contest, Selection, View, error_in_words
from bench.report.standings import geometric_mean
from bench.report.tables import marks, records
from bench.report.tables.layout import NOTHING, Block, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet, Unfit


class Score(NamedTuple):
    """What orders the rows. A model must not lead by failing, or never running, where a problem is hard for it."""

    problems: int
    mean: float
    shown: Entry

    @property
    def order(self) -> tuple[int, float]:
        return -self.problems, self.mean


Scores = Mapping[str, Score]  # by model
_UNSCORED = Score(0, math.inf, Entry(NOTHING))


def errors(contest: Contest, selection: Selection) -> dict[str, float]:
    """By model, infinite where it diverged."""
    means = {name: selection.error(contest).mean(cell) for name, cell in contest.cells.items()}
    return {name: mean for name, mean in means.items() if not math.isnan(mean)}


def ranks(contest: Contest, selection: Selection) -> dict[str, float]:
    """1 is the best. Equals, such as all that diverged, share the mean of their places."""
    if not selection.error(contest).ranked:
        return {}
    found = {name: error for name, error in errors(contest, selection).items() if marks.is_ranked(contest.cells[name])}
    return {
        name: 0.5 + sum((other < error) + 0.5 * (other == error) for other in found.values())
        for name, error in found.items()
    }


def contested(view: View) -> list[dict[str, float]]:
    """The ranks on each problem where models met. A model that ran alone has won nothing."""
    return [places for contest in view.contests if len(places := ranks(contest, view.selection)) > 1]


def mean_ranks(view: View) -> Scores:
    places = contested(view)
    scores = {}
    for name in {name for place in places for name in place}:
        own = [place[name] for place in places if name in place]
        mean = sum(own) / len(own)
        over = f"on {len(own)} of {len(places)}" if len(own) < len(places) else ""
        scores[name] = Score(len(own), mean, Entry(f"{mean:.1f}", over))
    return scores


def _geometric_means(view: View) -> Scores:
    """Only of models with a finite error on every problem: a mean over fewer could not be compared."""
    ranked = [contest for contest in view.contests if view.selection.error(contest).ranked]
    found = list(filter(None, (errors(contest, view.selection) for contest in ranked)))
    scores = {}
    for name in found[0] if found else ():
        own = np.array([problem.get(name, math.inf) for problem in found])
        if np.isfinite(own).all() and (own >= 0).all():
            mean = geometric_mean(own)
            scores[name] = Score(len(own), mean, Entry(wording.compact(mean)))
    return scores


def _records(view: View, deviation: bool) -> Iterator[Record]:
    selection = view.selection
    step = selection.step_or(rank_step)
    keys = dict.fromkeys(selection.error(contest).key for contest in view.contests)
    for contest in view.contests:
        places, error = ranks(contest, selection), selection.error(contest)
        for record in records.by_model([contest], [*(at_step(key, step) for key in keys), *COSTS, *TRAINING_WORK]):
            name = str(record["model"])
            record |= {"metric": error.key, "step": step(contest.case), "rank": places.get(name)}
            if deviation:
                seeds = error.read(contest.cells[name]) if name in contest.cells else np.empty(0)
                record["deviation"] = float(seeds.std(ddof=1)) if np.isfinite(seeds).all() and len(seeds) > 1 else None
            yield record


def _column(contest: Contest, sheet: Sheet, narrow: bool) -> dict[str, Entry]:
    measure = sheet.view.selection.error(contest)
    entries = marks.column(measure, contest, sheet.deviation)
    for name, entry in entries.items():
        cell = contest.cells[name]
        entry = replace(entry, signs=entry.signs + learning.sign(cell))
        if narrow and measure.ranked and entry.mark != "diverged" and entry.text != NOTHING:
            entry = replace(
                entry, text=wording.compact(measure.mean(cell)), detail=entry.detail if sheet.deviation else ""
            )
        entries[name] = entry
    return entries


def _table(sheet: Sheet, title: str, score: str, scores: Scores, narrow: bool) -> Table:
    view, rows = sheet.view, []
    columns = [_column(contest, sheet, narrow) for contest in view.contests]
    for model in {model.name: model for contest in view.contests for model in contest.models}.values():
        overall = scores.get(model.name, _UNSCORED)
        entries = [
            column.get(model.name) or Entry(contest.absence(model.name)[0])
            for contest, column in zip(view.contests, columns, strict=True)
        ]
        short = any(c.shortfall(c.cells[model.name]) for c in view.contests if model.name in c.cells)
        name, control = Entry(model.label, "lacks seeds" if short else ""), model.role == "control"
        rows.append(((control, overall.order), Row(name, [overall.shown, *entries] if score else entries, control)))
    blocks = [Block("", [row for _, row in sorted(rows, key=lambda pair: pair[0])])]
    return Table(
        sheet.name,
        title,
        view.scale,
        ["", "Model", *filter(None, [score]), *(contest.case.label for contest in view.contests)],
        blocks,
        [f"{error_in_words(view.contests, view.selection)}.", *marks.legend(blocks, view.contests[0].seeds)],
        lambda: _records(view, sheet.deviation),
        view.to_complete,
    )


def summary(sheet: Sheet) -> Table:
    """Narrow enough for a paper, in the order of the geometric mean."""
    scores = _geometric_means(sheet.view)
    score = "Geo. mean" if scores and len(sheet.view.contests) > 1 else ""
    return _table(sheet, "Error of a long rollout on each problem", score, scores, narrow=True)


def ranking(sheet: Sheet) -> Table:
    metric = sheet.view.selection.metric
    if metric and not all(sheet.view.selection.error(contest).ranked for contest in sheet.view.contests):
        raise Unfit(f"{metric} is not an error, so it ranks nothing; --table summary shows it")
    return _table(sheet, "Ranking by the error of a long rollout", "Mean rank", mean_ranks(sheet.view), narrow=False)
