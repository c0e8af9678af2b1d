"""One score a model: its error relative to a fixed control, over all problems and over each kind."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bench.core.trajectories import Array
from bench.report import wording
from bench.report.authorship import is_ours
from bench.report.intervals import geometric_spread
from bench.report.measures import FLOPS, TRAINING, TRAINING_FLOPS, Measure
from bench.report.scope import Contest, View, error_in_words
from bench.report.standings import PROBLEMS, REFERENCE, WORST, geometric_mean, scores, unit_of
from bench.report.tables import marks
from bench.report.tables.layout import NOTHING, Block, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet

ALL = "All"
SHOWN_COSTS = (TRAINING_FLOPS, FLOPS)  # seconds would compare the machines that the runs had


def _groups(contests: Sequence[Contest]) -> dict[str, list[Contest]]:
    """All problems, and each kind that is there whole and is not all of them."""
    by_name, groups = {contest.case.name: contest for contest in contests}, {ALL: list(contests)}
    for kind, names in PROBLEMS["kinds"].items():
        if set(names) < by_name.keys():
            groups[kind] = [by_name[name] for name in names]
    return groups


def _cost(measure: Measure, model: str, contests: Sequence[Contest]) -> float:
    return geometric_mean([measure.mean(c.cells[model]) if model in c.cells else math.nan for c in contests])


def _entry(seeds: Array) -> Entry:
    score, factor = geometric_mean(seeds), geometric_spread(seeds)
    if math.isnan(score):
        return Entry(NOTHING)
    return Entry(wording.compact(score), wording.spread(factor) if factor > 1 else "")


def table(sheet: Sheet) -> Table:
    view, contests = sheet.view, sheet.view.contests
    for contest in contests:
        unit_of(contest, view)
    models, groups = {model.name: model for contest in contests for model in contest.models}, _groups(contests)
    found = {name: {kind: scores(name, group, view) for kind, group in groups.items()} for name in models}
    means = {
        name: [np.nan_to_num(geometric_mean(s), nan=math.inf) for s in own.values()] for name, own in found.items()
    }
    ranked = [name for name, model in models.items() if model.role != "control"]
    rivals = np.array([[math.inf] * len(groups), *(means[name] for name in ranked)])
    # A model that ran alone has won nothing.
    lowest, rows = np.where(np.isfinite(rivals).sum(0) > 1, rivals.min(0), math.inf), []
    for name in sorted(models, key=lambda name: (name not in ranked, means[name])):
        entries = [
            replace(_entry(seeds), mark="best" if name in ranked and mean == best < math.inf else "")
            for seeds, mean, best in zip(found[name].values(), means[name], lowest, strict=True)
        ]
        costs = ((measure, _cost(measure, name, contests)) for measure in SHOWN_COSTS)
        entries += [Entry(NOTHING if math.isnan(cost) else measure.show(cost)) for measure, cost in costs]
        rows.append(Row(Entry(models[name].label, _gaps(name, contests, view)), entries, name not in ranked))

    def records() -> Iterator[Record]:
        for name, kind in ((name, kind) for name in models for kind in groups):
            seeds, group = found[name][kind], groups[kind]
            score, factor = geometric_mean(seeds), geometric_spread(seeds)
            interval = {"score": score, "low": score / factor, "high": score * factor}
            costs = {measure.key: _cost(measure, name, group) for measure in (TRAINING, *SHOWN_COSTS)}
            yield {"model": name, "kind": kind, "problems": len(group), "seeds": len(seeds), **interval, **costs}

    blocks = [Block("", rows)]
    notes = [
        f"Geometric means, over problems and seeds, of the error relative to {REFERENCE}'s, and of the costs."
        f" A problem on which any rollout diverged by the scored step counts as {WORST:g}, as does any larger ratio."
        " A model has no score where it lacks a problem.",
        *_skips(contests),
        f"{error_in_words(contests, view.selection)}.",
        *(f"{kind}: {', '.join(c.case.label for c in group)}." for kind, group in groups.items() if kind != ALL),
        *marks.legend(blocks, contests[0].seeds),
    ]
    header = ["", "Model", *groups, *(measure.label for measure in SHOWN_COSTS)]
    return Table(sheet.name, "Leaderboard", view.scale, header, blocks, notes, records, view.to_complete)


def _skips(contests: Sequence[Contest]) -> Iterator[str]:
    """The other tables have a cell in which to say that a model was skipped; here it would look merely unfinished."""
    for contest in contests:
        for model in contest.models:
            status, cause = contest.absence(model.name)
            if status == "skipped":
                yield f"{model.label} cannot run on {contest.case.label}: {cause}."


def _gaps(model: str, contests: Sequence[Contest], view: View) -> str:
    ran = [contest for contest in contests if model in contest.cells]
    diverged = sum(bool(view.selection.error(contest).diverged(contest.cells[model])) for contest in ran)
    gaps = {
        "this project's": any(is_ours(contest.cells[model].model) for contest in ran),
        f"on {len(ran)} of {len(contests)}": len(ran) < len(contests),
        f"diverged on {diverged}": diverged > 0,
        "lacks seeds": any(contest.shortfall(contest.cells[model]) for contest in ran),
    }
    return ", ".join(words for words, holds in gaps.items() if holds)
