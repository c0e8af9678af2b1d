"""Error against the value of a swept setting."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.report import learning
from bench.report.measures import COSTS, TRAINING_WORK, at_step, rank_step
from bench.report.scope import Contest, error_in_words
from bench.report.sweeps import last_sweep
from bench.report.tables import marks, records
from bench.report.tables.layout import Block, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet


def _block(sheet: Sheet, by_place: Mapping[int, Contest], values: int) -> Block:
    models = {model.name: model for contest in by_place.values() for model in contest.models}
    entries = {name: [Entry("missing")] * values for name in models}
    for place, contest in by_place.items():
        column = marks.column(sheet.view.selection.error(contest), contest, sheet.deviation)
        for name in models:
            if cell := contest.cells.get(name):
                detail = contest.shortfall(cell) or column[name].detail
                entries[name][place] = replace(
                    column[name], detail=detail, signs=column[name].signs + learning.sign(cell)
                )
            else:
                entries[name][place] = Entry(contest.absence(name)[0])
    rows = [Row(Entry(model.label), entries[name], model.role == "control") for name, model in models.items()]
    case = next(iter(by_place.values())).case
    return Block(case.label, sorted(rows, key=lambda row: row.control), case.group)


def table(sheet: Sheet) -> Table | None:
    """A block for each problem, a row for each model and a column for each value."""
    selection = sheet.view.selection
    if not (sweep := last_sweep(sheet.view.results)) or not (found := sweep.contests(selection)):
        return None
    contests = [contest for by_place in found.values() for contest in by_place.values()]
    keys = dict.fromkeys(selection.error(contest).key for contest in contests)
    step = selection.step_or(rank_step)
    measures = [*(at_step(key, step) for key in keys), *COSTS, *TRAINING_WORK]

    def rows() -> Iterator[Record]:
        for by_place in found.values():
            for place, contest in by_place.items():
                value = sweep.values[place] if sweep.numeric else sweep.labels[place]
                for record in records.by_model([contest], measures):
                    names: Record = {"pde": record["pde"], "model": record["model"]}
                    yield names | {sweep.key: value, "step": step(contest.case)} | record

    blocks = [_block(sheet, by_place, len(sweep.values)) for by_place in found.values()]
    return Table(
        sheet.name,
        f"Error against {sweep.key}",
        sweep.scale,
        ["Equation", "Model", *(f"{sweep.key} = {label}" for label in sweep.labels)],
        blocks,
        [f"{error_in_words(contests, selection)}.", *marks.legend(blocks, max(c.seeds for c in contests))],
        rows,
    )
