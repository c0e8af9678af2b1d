"""The report in plain words: what was compared, on what budget, and what was found."""

from collections.abc import Iterable

from bench.core.errors import UsageError
from bench.report.authorship import MODELS, is_ours, is_published, own_model, own_problem
from bench.report.comparison import Comparison
from bench.report.scope import View, error_in_words
from bench.report.tables import marks, summaries
from bench.report.wording import counted, listed
from bench.store.results import Cell

_SCALES = {
    "smoke": "a test of the code, whose numbers mean nothing",
    "quick": "narrow models and short training, to fit a laptop",
    "paper": "models, data and training at full size",
}
_METRICS = {
    "rel_l2": "Rel.L2 is the size of the error over the size of the true field: 0 is exact, and"
    " 1 is no better than predicting zero."
}


def _by_model(view: View) -> dict[str, Cell]:
    return {cell.model.name: cell for cell in view.cells}


def glossary(view: View) -> dict[str, str]:
    """The meaning of each built-in label."""
    names = {cell.model.label: cell.model.name for cell in view.cells if not own_model(cell)}
    names |= {cell.case.label: cell.case.name for cell in view.cells if not own_problem(cell)}
    return {label: MODELS["about"][name] for label, name in names.items() if name in MODELS["about"]}


def compared(view: View) -> str:
    if not view.scored:
        return "Nothing yet."
    cells, about = _by_model(view).values(), glossary(view)
    problems = listed(dict.fromkeys(about.get(c.case.label, c.case.label) for c in view.scored))
    text = (
        f"{counted(sum(map(marks.is_ranked, cells)), 'model')} on {counted(len(view.scored), 'problem')}: {problems}."
    )
    text += " Each is given the start of a trajectory and predicts the rest from its own output, which is a rollout."
    if controls := [cell.model.label for cell in cells if not marks.is_ranked(cell)]:
        text += f" Controls are yardsticks, and are not ranked: {listed(controls)}."
    if own := [cell.model.label for cell in cells if is_ours(cell.model) and not own_model(cell)]:
        text += f" This project's own designs, from no paper: {listed(own)}."
    return text


def _span(values: Iterable[int]) -> str:
    rising = sorted(values)
    return " to ".join(f"{value:,}" for value in dict.fromkeys([rising[0], rising[-1]]))


def budget(view: View) -> str:
    settings = [result.settings for cell in view.cells for result in cell.results.values()]
    scale = view.results.scale
    text = f"The scale “{scale}” means {_SCALES.get(scale, 'a scale of its own')}."
    if trained := [one for one in settings if one.get("training") and "count" in one.get("train", {})]:
        steps, count = (
            _span(one["training"]["steps"] for one in trained),
            _span(one["train"]["count"] for one in trained),
        )
        seeds = counted(max(contest.seeds for contest in view.contests), "seed")
        text += f" Training takes {steps} optimiser steps on {count} trajectories, with {seeds}."
    return text


def measured(view: View) -> str:
    meanings = dict.fromkeys(_METRICS.get(view.selection.error(contest).key, "") for contest in view.contests)
    return " ".join([f"{error_in_words(view.contests, view.selection)}.", *meanings]) if view.contests else ""


def _lead(view: View, names: list[str]) -> list[str]:
    """How the first of `names` compares with the second, if they ever met."""
    try:
        return [Comparison(view, *names[:2]).sentence] if len(names) > 1 else []
    except UsageError:
        return []


def found(view: View) -> list[str]:
    """The leader by mean rank, and whether its lead is real; the same among published models, if it is not one."""
    scores, cells = summaries.mean_ranks(view), _by_model(view)
    places = summaries.contested(view)
    order = sorted(scores, key=lambda name: (scores[name].order, name))
    if len(order) < 2:
        return ["There are no two models to rank."]
    about = glossary(view)

    def in_full(name: str) -> str:
        label = cells[name].model.label
        return f"{label} ({about[label]})" if label in about else label

    of_all = counted(len(places), "problem") + (" on which models met" if len(places) < len(view.scored) else "")
    wins = sum(place.get(order[0]) == 1 for place in places)
    ahead = [name for name in order if scores[name].mean < scores[order[0]].mean]
    among = " of the models with the most results" if ahead else ""
    lines = [f"{in_full(order[0])} has the best mean rank{among}, and the lowest error on {wins} of {of_all}."]
    lines += _lead(view, order)
    lines += [f"{in_full(n)} ranks higher, but has results on only {scores[n].problems} of {of_all}." for n in ahead]
    published = [name for name in order if is_published(cells[name])]
    if published and published[0] != order[0]:
        lines += [f"The best published model is {in_full(published[0])}.", *_lead(view, published)]
    return lines
