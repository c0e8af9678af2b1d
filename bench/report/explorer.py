"""The numbers behind the interactive part of the page. Every test is made here, so the page only looks them up."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.core.trajectories import Array
from bench.evaluation.names import PER_ROLLOUT, round_steps
from bench.report import commands, learning, measures
from bench.report.authorship import is_published
from bench.report.figures.style import line_style
from bench.report.outline import Outline
from bench.report.provenance import leaves
from bench.report.scope import Contest, Selection, contests_of
from bench.report.tables import latex_text, marks, spreadsheet
from bench.store.results import Cell

_METRICS = ("rel_l2", "rel_h1", "mse", "vrmse", "max_error", "correlation")
_COSTS = {
    "train_seconds": "training time (s)",
    "train_flops": "training FLOPs",
    "flops": "FLOPs a step",
    "parameters": "parameters",
}
_DASHES = {"-": "solid", "--": "dash", "-.": "dashdot", ":": "dot"}
_SYMBOLS = {"s": "square", "^": "triangle-up", "v": "triangle-down", "<": "triangle-left", ">": "triangle-right"}
_SYMBOLS |= {"D": "diamond", "d": "diamond-tall", "P": "cross", "X": "x", "*": "star", "p": "pentagon", "h": "hexagon"}
_CURVE_POINTS = 16  # besides the steps that can be chosen


def _numbers(values: Array | float) -> Any:
    """Nested lists with six digits, and None for what is not finite."""
    if isinstance(values, np.ndarray) and values.ndim:
        return [_numbers(value) for value in (values.tolist() if values.ndim == 1 else values)]
    return float(f"{values:.6g}") if math.isfinite(values) else None


def _names(name: str, label: str) -> dict[str, str]:
    return {"name": name, "label": label, "csv": spreadsheet.as_text(name), "tex": latex_text.escape(label)}


def _model(cell: Cell) -> dict[str, Any]:
    style = line_style(cell.model.name)
    look = {
        "colour": style["color"],
        "dash": _DASHES.get(style["linestyle"], "8px,2px,2px,2px"),
        "symbol": _SYMBOLS.get(style["marker"], "circle"),
    }
    kind = {"control": not marks.is_ranked(cell), "published": is_published(cell)}
    return _names(cell.model.name, cell.model.label) | look | kind


def _values(cell: Cell, metric: str, points: Array) -> Array:
    """(point, seed). A summary of the whole rollout is the same at every point."""
    if metric in PER_ROLLOUT:
        return np.tile(cell.scalars("summary", metric), (len(points), 1))
    return cell.curve(metric)[:, points - 1].T


def _cell(contest: Contest, cell: Cell, metrics: Sequence[str], points: Array) -> dict[str, Any]:
    return {
        "values": [_numbers(_values(cell, metric, points)) for metric in metrics],
        "diverged": _numbers(cell.curve("diverged")[:, points - 1].mean(0)),
        "cost": {key: _numbers(cell.scalars("cost", key).mean()) for key in _COSTS},
        "histories": [_numbers(history.T) for history in learning.histories(cell).values()],
        "sign": learning.sign(cell),
        "shortfall": contest.shortfall(cell),
    }


def _ties(contest: Contest, metric: str, step: int, places: dict[str, int]) -> list[dict[int, list[int]]]:
    """For each model that could lead, those not told from it: among all ranked models, and among the published."""
    pairs = contest.pairs(measures.at_step(metric, measures.fixed_step(step)))
    found = []
    for among in (marks.rivals(contest), marks.rivals(contest, published=True)):
        leaders = [name for name in places if name in among and name in pairs.samples]
        alike = {places[name]: pairs.alike(name, among) & places.keys() for name in leaders}
        found.append({leader: sorted(places[name] for name in names) for leader, names in alike.items() if names})
    return found


def _problem(contest: Contest, models: Sequence[str], metrics: Sequence[str], steps: Sequence[int]) -> dict[str, Any]:
    case, places = contest.case, {name: place for place, name in enumerate(models)}
    offered = [step for step in steps if step <= case.steps]
    points = np.union1d(offered, np.geomspace(1, case.steps, _CURVE_POINTS).round().astype(int))
    ranked = [measures.directed(measures.at_step(metric), contest.cells.values()).ranked for metric in metrics]
    cells = [contest.cells.get(name) for name in models]
    return _names(case.name, case.label) | {
        "study": contest.study.manifest.study,
        "window": case.window,
        "rankStep": measures.rank_step(case),
        "rankMetric": case.rank_metric,
        "points": points.tolist(),
        "ranked": ranked,
        "cells": [_cell(contest, cell, metrics, points) if cell else None for cell in cells],
        "absences": [None if name in contest.cells else contest.absence(name)[0] for name in models],
        "ties": [
            {step: _ties(contest, metric, step, places) for step in offered} if wanted and contest.seeds > 1 else {}
            for metric, wanted in zip(metrics, ranked, strict=True)
        ],
    }


def _details(contest: Contest, cell: Cell) -> dict[str, Any]:
    """What opens when a cell is chosen."""
    first, case = next(iter(cell.results.values())), contest.case
    error = Selection().error(contest)
    columns = {
        "Rel.L2, one step": cell.scalars("one_step", "rel_l2"),
        f"{error.label}, step {measures.rank_step(case)}": error.read(cell),
        f"{error.label}, step {case.steps}": measures.at_step(error.key).read(cell),
        "training (s)": cell.scalars("cost", "train_seconds"),
    }
    settings = {key: value for key, value in first.settings.items() if value is not None}
    return {
        "title": f"{cell.model.label} on {', '.join(filter(None, [case.label, case.group]))}",
        "seeds": list(cell.results),
        "columns": [(label, _numbers(values)) for label, values in columns.items()],
        "settings": list(leaves(settings)),
        "command": commands.recompute(cell),
    }


def data(outline: Outline) -> dict[str, Any]:
    """All that the page's scripts read, as values that JSON can hold."""
    view, selection = outline.view(), outline.selection
    contests, cells = view.scored, {cell.model.name: cell for cell in view.cells}
    models = sorted(cells, key=lambda name: not marks.is_ranked(cells[name]))
    wanted = [
        *_METRICS,
        *(c.case.rank_metric for c in contests),
        *measures.further_metrics(view.cells),
        selection.metric,
    ]
    metrics = [key for key in dict.fromkeys(wanted) if key]
    ends = {step for c in contests for step in (c.case.window, measures.rank_step(c.case), *round_steps(c.case.steps))}
    steps = sorted((ends | {selection.step}) - {0})
    counted = {contest.case.name for contest in outline.overall.contests}
    everywhere = [contest for study in outline.results.studies() for contest in contests_of(study, selection)]
    return {
        "scale": {"label": view.scale, "tex": latex_text.escape(view.scale)},
        "models": [_model(cells[name]) for name in models],
        "problems": [_problem(c, models, metrics, steps) | {"counted": c.case.name in counted} for c in contests],
        "metrics": [_names(key, measures.label_of(key)) | {"whole": key in PER_ROLLOUT} for key in metrics],
        "steps": steps,
        "start": {"metric": selection.metric, "step": selection.step},
        "costs": [pair for pair in _COSTS.items() if any((c.scalars("cost", pair[0]) > 0).any() for c in view.cells)],
        "signs": {sign: {"label": note, "tex": latex_text.escape(note)} for sign, note in marks.NOTES.items()},
        "signsInTex": {sign: latex_text.escape(sign) for sign in marks.NOTES},
        "details": [
            ([contest.study.manifest.study, contest.case.name, name], _details(contest, cell))
            for contest in everywhere
            for name, cell in contest.cells.items()
        ],
    }
