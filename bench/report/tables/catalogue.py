"""The paper's seven tables and the long-horizon table: which study each reads, and its columns."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.core.errors import UsageError, choose
from bench.report import breakeven, measures, wording
from bench.report.measures import COSTS, LABELS, Measure, at_step, one_step, option, over_window, stored
from bench.report.paper import PAPER
from bench.report.scope import MAIN, Contest, contests, to_complete
from bench.report.tables import comparison, records
from bench.report.tables.layout import NOTHING, Block, Entry, Record, Row, Table
from bench.report.tables.sheet import COST_NOTE, Sheet
from bench.store.results import Cell, Results


def _main(sheet: Sheet) -> Table:
    shown = [one_step(key) if key in records.FRAME_KEYS else over_window(key) for key in LABELS]
    further = [one_step(key) for key in records.FRAME_KEYS if key not in {*LABELS, "diverged"}]
    further += [stored("summary", key) for key in ("valid_steps", "diverged")]
    notes = [
        "The first seven columns are one-step errors.",
        "fRMSE is the RMSE at the end of a rollout, and cRMSE its sum along it.",
        f"That rollout ends at {sheet.steps(lambda case: case.window)}.",
        COST_NOTE,
    ]
    return sheet.table("Errors of each model on each PDE", shown, notes, further)


def _long_horizon(sheet: Sheet) -> Table:
    ends = {contest.case.steps for contest in sheet.contests}
    windows = {contest.case.window for contest in sheet.contests}
    steps = sorted(ends | windows | {step for step in (1, 10, 20, 50, 100) if step < max(ends)})

    def column(step: int) -> Measure:
        return at_step("rel_l2", lambda case: step, f"Step {step}")

    notes = [
        f"Training ends at {sheet.steps(lambda case: case.window)}.",
        "Valid steps: until the correlation with the truth falls under 0.8.",
        COST_NOTE,
    ]
    shown = [*map(column, steps), stored("summary", "valid_steps", "Valid steps")]
    table = sheet.table("Rel.L2 along the rollout", shown, notes)
    return replace(table, records=lambda: records.by_step(sheet.contests))


def _cross_re(sheet: Sheet) -> Table:
    table = sheet.at_the_end("Navier–Stokes at Reynolds numbers that training never saw")
    return replace(table, header=["Tested at", *table.header[1:]])


def _weights(sheet: Sheet) -> Table:
    losses = enumerate(("rec", "flow", "roll"))
    options = [option(f"weight_{loss}", f"λ {loss}", "weights", place) for place, loss in losses]
    return sheet.at_the_end("Sensitivity to the loss weights", options, "λ: the loss weights of the second stage.")


def _variants(sheet: Sheet) -> Table:
    def change(model: str) -> tuple[str, str]:
        return PAPER.ablations.get(model, (NOTHING, "The whole model" if model == PAPER.subject else NOTHING))

    def size(contest: Contest, model: str) -> Entry:
        cell = contest.cells.get(model)
        return comparison.entry(measures.PARAMETERS, cell) if cell else Entry(contest.absence(model)[0])

    def described() -> Iterator[Record]:
        for record in records.by_model(sheet.contests, COSTS):
            if record["role"] != "control":
                yield record | dict(zip(("modification", "description"), change(str(record["model"])), strict=True))

    models = [model for model in sheet.contests[0].models if model.role != "control"]
    rows = [
        Row(Entry(model.label), [*map(Entry, change(model.name)), *(size(c, model.name) for c in sheet.contests)])
        for model in sorted(models, key=lambda model: model.name != PAPER.subject)
    ]
    return Table(
        sheet.name,
        "Variants in the ablation study",
        wording.scale_line(sheet.results),
        ["", "Variant", "Modification", "Description", *(f"Params, {c.case.label}" for c in sheet.contests)],
        [Block("", rows)],
        [],
        described,
        to_complete(sheet.results, sheet.studies),
        text_columns=2,
    )


def _ablation(sheet: Sheet) -> Table:
    return sheet.at_the_end("Ablation study")


def _capacity(sheet: Sheet) -> Table:
    options = [option("latent", "Cz", "latent"), option("modes", "k", "modes")]
    return sheet.at_the_end("Sensitivity to the latent capacity", options, "Cz: latent channels; k: Fourier modes.")


def _cost(sheet: Sheet) -> Table:
    by_case = {contest.case.name: contest for contest in sheet.contests}

    def matched(figure: Callable[[Cell, Contest], float]) -> measures.Reader:
        return lambda cell: np.array([figure(cell, by_case[cell.case.name]) if measures.learns(cell) else math.nan])

    def solves(value: float) -> str:
        return "never" if value == math.inf else wording.count(value)

    shown = [
        measures.PARAMETERS,
        replace(measures.FLOPS, ranked=True),
        stored("cost", "epoch_seconds", "Epoch (s)", ranked=True),
        measures.LATENCY,
        stored("cost", "peak_bytes", "Memory (MB)", lambda size: wording.short(size / 1e6)),
        stored("cost", "data_seconds", "Data (s)"),
        measures.TRAINING,
        breakeven.ERROR,
        Measure("speed_up", "Speed-up", matched(breakeven.speed_up), wording.short, ranked=False),
        Measure("break_even_solves", "Break-even", matched(breakeven.break_even), solves, ranked=False),
    ]
    found = [result for c in sheet.contests for cell in c.cells.values() for result in cell.results.values()]
    devices = sorted({str(result.provenance["hardware"]) for result in found if "hardware" in result.provenance})
    notes = [
        *[f"Timed one at a time on {', '.join(devices)}."] * bool(devices),
        f"{COST_NOTE} Memory is the peak in training. Rel.L2 is at {sheet.steps()}.",
        "Speed-up is over the fastest solver that is at least as accurate, and is left out if none is.",
        "Break-even: the solves after which that speed-up has repaid data and training; never for a model that is no"
        " more accurate than repeating the input or predicting zero.",
    ]
    further = [stored("cost", "solve_seconds"), at_step("diverged")]
    return sheet.table("Computational cost", shown, notes, further, costs=())


@dataclass(frozen=True)
class Listing:
    studies: Sequence[str]
    make: Callable[[Sheet], Table]
    without: Collection[str] = ()  # models of the study that belong to another table
    errors: bool = True  # whether it shows any


TABLES = {
    "1": Listing(MAIN, _main),
    "long-horizon": Listing(MAIN, _long_horizon),
    "2": Listing(["cross-re"], _cross_re),
    "3": Listing(["sensitivity"], _weights, [PAPER.smaller, PAPER.larger]),
    "4": Listing(["ablation"], _variants, errors=False),
    "5": Listing(["ablation"], _ablation),
    "6": Listing(["sensitivity"], _capacity, PAPER.weights),
    "7": Listing(["cost"], _cost),
}


def table_name(asked: str) -> str:
    return choose("table", asked, TABLES)


def find(results: Results, name: str, paper: bool = False) -> Table | None:
    """The table, unless none of its studies was run."""
    listing = TABLES[name]
    found = contests(results, listing.studies, listing.without)
    return listing.make(Sheet(name, results, listing.studies, found, paper)) if found else None


def require(results: Results, name: str, paper: bool = False) -> Table:
    if table := find(results, name, paper):
        return table
    last = results.latest.study
    others = " or ".join(f"--table {other}" for other in TABLES if last in TABLES[other].studies and other != name)
    raise UsageError(
        f"table {name} has no results at scale {results.scale}; `{results.command(TABLES[name].studies[0])}` makes them"
        + f". The last run was {last}, which {others} shows" * bool(others)
    )
