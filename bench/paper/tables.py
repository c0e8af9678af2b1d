"""The paper's Tables I to VII: which study each reads, and its columns."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bench.core.trajectories import Array
from bench.paper import breakeven, theory
from bench.paper.printed import MAIN, PAPER
from bench.report import measures, wording
from bench.report.measures import COSTS, Measure, at_step, stored
from bench.report.outline import Listing
from bench.report.scope import Contest
from bench.report.tables import errors, marks, records
from bench.report.tables.layout import NOTHING, Block, Entry, Quoted, Record, Row, Table
from bench.report.tables.sheet import COST_NOTE, Sheet
from bench.store.results import Cell

LATENCY = stored("cost", "latency_seconds", "100 steps (s)", ranked=True)


def _at_the_end(sheet: Sheet, title: str, options: Sequence[Measure] = (), *notes: str) -> Table:
    return sheet.along_the_rollout(title, ("mse", "rel_l2", "rel_h1"), options, notes)


def _option(key: str, label: str, name: str, place: int = 0) -> Measure:
    """One of the model's numeric options; `place` picks from a list."""

    def read(cell: Cell) -> Array:
        values = [result.settings.get("options", {}).get(name, np.nan) for result in cell.results.values()]
        return np.array([value[place] if isinstance(value, list) else value for value in values], float)

    return Measure(key, label, read, wording.short, ranked=False)


def _cross_re(sheet: Sheet) -> Table:
    table = _at_the_end(sheet, "Navier–Stokes at Reynolds numbers that training never saw")
    return replace(table, header=["Tested at", *table.header[1:]])


def _weights(sheet: Sheet) -> Table:
    losses = enumerate(("rec", "flow", "roll"))
    options = [_option(f"weight_{loss}", f"λ {loss}", "weights", place) for place, loss in losses]
    return _at_the_end(sheet, "Sensitivity to the loss weights", options, "λ: the loss weights of the second stage.")


def _variants(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()

    def change(model: str) -> tuple[str, str]:
        return PAPER.ablations.get(model, (NOTHING, "The whole model" if model == PAPER.subject else NOTHING))

    def size(contest: Contest, model: str) -> Entry:
        cell = contest.cells.get(model)
        return marks.entry(measures.PARAMETERS, cell) if cell else Entry(contest.absence(model)[0])

    def described() -> Iterator[Record]:
        for record in records.by_model(sheet.view.contests, COSTS):
            if record["role"] != "control":
                yield record | dict(zip(("modification", "description"), change(str(record["model"])), strict=True))

    models = [model for model in sheet.view.contests[0].models if model.role != "control"]
    rows = [
        Row(Entry(model.label), [*map(Entry, change(model.name)), *(size(c, model.name) for c in sheet.view.contests)])
        for model in sorted(models, key=lambda model: model.name != PAPER.subject)
    ]
    return Table(
        sheet.name,
        "Variants in the ablation study",
        sheet.view.scale,
        ["", "Variant", "Modification", "Description", *(f"Params, {c.case.label}" for c in sheet.view.contests)],
        [Block("", rows)],
        [],
        described,
        sheet.view.to_complete,
        text_columns=2,
    )


def _ablation(sheet: Sheet) -> Table:
    return _at_the_end(sheet, "Ablation study")


def _capacity(sheet: Sheet) -> Table:
    options = [_option("latent", "Cz", "latent"), _option("modes", "k", "modes")]
    return _at_the_end(sheet, "Sensitivity to the latent capacity", options, "Cz: latent channels; k: Fourier modes.")


def _cost(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()
    by_case = {contest.case.name: contest for contest in sheet.view.contests}

    def matched(figure: Callable[[Cell, Contest], float]) -> measures.Reader:
        return lambda cell: np.array([figure(cell, by_case[cell.case.name]) if measures.learns(cell) else math.nan])

    def solves(value: float) -> str:
        return "never" if value == math.inf else wording.count(value)

    shown = [
        measures.PARAMETERS,
        replace(measures.FLOPS, ranked=True),
        stored("cost", "epoch_seconds", "Epoch (s)", ranked=True),
        LATENCY,
        stored("cost", "peak_bytes", "Memory (MB)", lambda size: wording.short(size / 1e6)),
        stored("cost", "data_seconds", "Data (s)"),
        measures.TRAINING,
        breakeven.ERROR,
        Measure("speed_up", "Speed-up", matched(breakeven.speed_up), wording.short, ranked=False),
        Measure("break_even_solves", "Break-even", matched(breakeven.break_even), solves, ranked=False),
    ]
    found = [result for c in sheet.view.contests for cell in c.cells.values() for result in cell.results.values()]
    devices = sorted({str(result.provenance["hardware"]) for result in found if "hardware" in result.provenance})
    plain = all(result.provenance.get("accel") is False for result in found)
    runtime = "all on torch's own operations" if plain else "with quick kernels that favour the Fourier models"
    notes = [
        f"Timed one at a time on {', '.join(devices) or 'one device'}, {runtime}.",
        f"{COST_NOTE} Memory is the peak in training. Rel.L2 is at {sheet.steps(measures.last_step)}.",
        "Speed-up is over the fastest solver that is at least as accurate, and is left out if none is.",
        "Break-even: the solves after which that speed-up has repaid data and training; never for a model that is no"
        " more accurate than repeating the input or predicting zero.",
    ]
    further = [stored("cost", "solve_seconds"), at_step("diverged")]
    return sheet.table("Computational cost", shown, notes, further, costs=())


TABLES = {
    "1": Listing(errors.by_metric, MAIN, number="Table I"),
    "2": Listing(_cross_re, ["cross-re"], number="Table II"),
    "3": Listing(_weights, ["sensitivity"], [PAPER.smaller, PAPER.larger], number="Table III"),
    "4": Listing(_variants, ["ablation"], errors=False, number="Table IV"),
    "5": Listing(_ablation, ["ablation"], number="Table V"),
    "6": Listing(_capacity, ["sensitivity"], PAPER.weights, number="Table VI"),
    "7": Listing(_cost, ["cost"], number="Table VII"),
    "theory": Listing(theory.table, MAIN, errors=False),
}


def quoted(table: str) -> Quoted:
    """What the paper prints in one of its tables."""
    if table not in PAPER.printed:
        return Quoted("paper", "The paper prints no figures for this table.", (), lambda case, model: {})
    note = "(paper): as printed in the paper, for its own data and budget; not ranked."
    return Quoted("paper", note, PAPER.printed[table].columns, partial(PAPER.figures, table))
