"""The report's own tables, which the paper does not have: the ranking, and the theory measured."""

import math
from collections.abc import Iterator, Sequence

from bench.report import theory, wording
from bench.report.measures import COSTS, HORIZON, Measure, at_step, horizon, stored
from bench.report.paper import PAPER
from bench.report.scope import MAIN, Contest, contests, to_complete
from bench.report.statistics import seed_mean
from bench.report.tables import comparison, records
from bench.report.tables.layout import NOTHING, Block, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet
from bench.store.results import Results

SKILFUL = 0.3  # a Rel.L2 that still shows knowledge of the trajectory


def ranking_step(contest: Contest) -> int:
    """The usual horizon or, if every model is lost by then, the last step at which one is not.

    Among lost models the one that predicts nothing has the lowest error, and that is no ranking. The project's own
    model does not set the step, at which it would leave all the others lost.
    """
    last = horizon(contest.case)
    cells = [cell for name, cell in contest.cells.items() if cell.model.role != "control" and name != PAPER.own]
    curves = [cell.curve("rel_l2")[:, :last].mean(0) for cell in cells]
    return max((int(step) + 1 for curve in curves for step in (curve < SKILFUL).nonzero()[0]), default=last)


def _error(contest: Contest) -> Measure:
    step = ranking_step(contest)
    return at_step("rel_l2", lambda _: step)


def ranks(contest: Contest) -> dict[str, float]:
    """1 is the best. Equals, such as all that diverged, share the mean of their places."""
    measure = _error(contest)
    ranked = {name: measure.by_seed(cell) for name, cell in contest.cells.items() if cell.model.role != "control"}
    errors = {name: seed_mean(values) for name, values in ranked.items() if values}
    return {
        name: 0.5 + sum((other < error) + 0.5 * (other == error) for other in errors.values())
        for name, error in errors.items()
    }


def _ranked_rows(found: Sequence[Contest]) -> list[Row]:
    columns, places = [comparison.column(_error(contest), contest.cells) for contest in found], list(map(ranks, found))
    rows = []
    for model in {model.name: model for contest in found for model in contest.models}.values():
        own = [place[model.name] for place in places if model.name in place]
        mean, control = sum(own) / len(own) if own else math.inf, model.role == "control"
        rank = Entry(f"{mean:.1f}", f"on {len(own)} of {len(found)}" * (len(own) < len(found)))
        entries = [
            column.get(model.name) or Entry(contest.absence(model.name)[0])
            for contest, column in zip(found, columns, strict=True)
        ]
        short = any(contest.shortfall(contest.cells[model.name]) for contest in found if model.name in contest.cells)
        name = Entry(model.label, "lacks seeds" * short)
        rows.append(((control, mean), Row(name, [rank if own else Entry(NOTHING), *entries], control)))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def ranking(results: Results) -> Table | None:
    studies = [name for name in MAIN if results.study(name)][:1]
    if not (found := contests(results, studies)):
        return None

    def with_ranks() -> Iterator[Record]:
        for contest in found:
            places, step = ranks(contest), ranking_step(contest)
            for record in records.by_model([contest], [_error(contest), *COSTS]):
                yield record | {"step": step, "rank": places.get(str(record["model"]))}

    chosen = {contest.case: ranking_step(contest) for contest in found}
    blocks, steps = [Block("", _ranked_rows(found))], Sheet("", results, studies, found).steps(chosen.__getitem__)
    early = any(step < horizon(case) for case, step in chosen.items())
    own = next((f" but {c.cells[PAPER.own].model.label}" for c in found if PAPER.own in c.cells), "")
    why = [f"Where every model{own} passes {SKILFUL} before step {HORIZON}, it is the last at which one is under that."]
    return Table(
        "ranking",
        "Ranking by the error of a long rollout",
        wording.scale_line(results),
        ["", "Model", "Mean rank", *(contest.case.label for contest in found)],
        blocks,
        [f"Rel.L2 at {steps}.", *why * early, *comparison.legend(blocks, found[0].seeds)],
        with_ranks,
        to_complete(results, studies),
    )


def measured_theory(results: Results) -> Table | None:
    if not (found := contests(results, MAIN)):
        return None
    sheet = Sheet("theory", results, MAIN, found)
    shown = [
        theory.GROWTH,
        stored("diagnostics", "gain", "Gain", "{:#.4g}".format),
        stored("diagnostics", "latent_gain", "Latent gain", "{:#.4g}".format),
        stored("diagnostics", "reconstruction", "Reconstruction", wording.scientific),
        stored("diagnostics", "latent_spread", "Latent spread"),
        theory.SPECTRUM,
    ]
    notes = [
        f"Growth exponent: the slope of log Rel.L2 against log step, until the error reaches {theory.SATURATED} or"
        f" {sheet.steps(horizon)}. 1 is linear; a dash means that fewer than {theory.FEWEST_STEPS} steps were left.",
        "Gain and latent gain: the most that one step stretches a small error, in the field (the paper's"
        " Proposition 1) and in the latent space (Proposition 2).",
        "Reconstruction: Rel.L2 of encoding and decoding a true frame, a floor under a latent model's error.",
        "Latent spread: the standard deviation of the latent channels; near 0, the latent has collapsed.",
        "Spectrum distance: the mean gap to the true energy spectrum, in decades, at the end of the training window.",
    ]
    return sheet.table("The theory, measured", shown, notes, costs=())
