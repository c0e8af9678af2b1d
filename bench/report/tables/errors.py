"""The two full tables of errors: by metric, and by step."""

from dataclasses import replace

from bench.evaluation.names import PER_ROLLOUT
from bench.report.measures import (
    STANDARD,
    Measure,
    at_step,
    fixed_step,
    label_of,
    one_step,
    over_window,
    rank_step,
    stored,
)
from bench.report.tables import records
from bench.report.tables.layout import Table
from bench.report.tables.sheet import COST_NOTE, Sheet, Unfit

_FRAME_ERRORS = ("rel_l2", "rel_h1", "mse", "rmse", "mae", "max_error", "nrmse")
_TITLE = "Errors of each model on each PDE"


def by_metric(sheet: Sheet) -> Table:
    if sheet.view.selection.step:
        return sheet.along_the_rollout(_TITLE, _FRAME_ERRORS)
    keys = sheet.keys([*_FRAME_ERRORS, "frmse", "crmse"])
    results = [result for cell in sheet.view.cells for result in cell.results.values()]
    stepped = {*STANDARD, *(key for result in results for key in result.one_step)}
    late = [key for key in keys if key not in stepped and key not in PER_ROLLOUT]

    def measure(key: str) -> Measure:
        return one_step(key) if key in stepped else at_step(key, rank_step)

    notes = ["Errors are of one step from a true frame."] if stepped.intersection(keys) else []
    if {"frmse", "crmse"}.intersection(keys):
        notes.append("fRMSE is the RMSE at the end of a rollout, and cRMSE its sum along it.")
        notes.append(f"That rollout ends at {sheet.steps(lambda case: case.window)}.")
    if late:
        notes.append(f"{', '.join(map(label_of, late))}: at {sheet.steps(rank_step)} of a rollout.")
    further = [one_step(key) for key in STANDARD if key not in {*keys, "diverged"}]
    further += [stored("summary", key) for key in (*PER_ROLLOUT, "diverged") if key not in keys]
    return sheet.table(_TITLE, list(map(measure, keys)), [*notes, COST_NOTE], further)


def by_step(sheet: Sheet) -> Table:
    contests, selection = sheet.view.contests, sheet.view.selection
    if (key := selection.metric or "rel_l2") in PER_ROLLOUT:
        raise Unfit(f"{key} describes a whole rollout, and table {sheet.name} goes by step")
    ends = {step for contest in contests for step in (contest.case.window, contest.case.steps)}
    steps = [selection.step] if selection.step else sorted(ends | {s for s in (1, 10, 20, 50, 100) if s < max(ends)})
    shown = [replace(at_step(key, fixed_step(step)), label=f"Step {step}") for step in steps]
    notes = [
        f"Training ends at {sheet.steps(lambda case: case.window)}.",
        "Valid steps: until the correlation with the truth falls under 0.8.",
    ]
    if further := [at_step(one, selection.step_or(rank_step)) for one in sheet.keys(()) if one != key]:
        notes.append(f"{', '.join(one.label for one in further)}: at {sheet.steps(selection.step_or(rank_step))}.")
    shown += [over_window("valid_steps"), *further]
    table = sheet.table(f"{label_of(key)} along the rollout", shown, [*notes, COST_NOTE])
    return replace(table, records=lambda: records.by_step(contests, sheet.keys(STANDARD), selection.step))
