"""What commands print: data on stdout, remarks on stderr. Users' text is never read as markup."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from bench.report.wording import counted, percent
from bench.store.overrides import assignments
from bench.store.results import Cell, Results, Study, describe

if TYPE_CHECKING:
    from bench.experiment.experiment import Experiment

ERRORS = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    ERRORS.print(text)


def remark(results: Results, commands: Iterable[str] = ()) -> None:
    """Say what the output lacks."""
    if results.left_out:
        note(f"Not mixed in, as the last run differs from them: {'; '.join(results.left_out)}.")
    for command in commands:
        note(f"These results are partial. To fill the rest: {command}")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 2) -> None:
    """The first `left` columns hold text and the others numbers."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, name in enumerate(header):
        grid.add_column(name, justify="left" if place < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    console.print(*[title] * bool(title), grid, sep="\n")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def headline(experiment: Experiment) -> str:
    total, jobs = len(experiment.runs), experiment.jobs
    pending, training = sum(len(job.runs) for job in jobs), sum(job.trains for job in jobs)
    counts = ", ".join([counted(total, "run"), *map(describe, experiment.manifests[:1])])
    counts += f": {total - pending} stored, {training} to train"
    if not jobs or experiment.resources.scheduler:
        return f"{counts}."
    seconds = max(sum(job.seconds for job in jobs) / experiment.workers, max(job.seconds for job in jobs))
    workers = f"{counted(experiment.workers, 'worker')} ({experiment.resources.device})"
    if experiment.resources.device.type == "cuda" and not experiment.thorough:  # the times are a CPU's
        return f"{counts}, on {workers}."
    return f"{counts}; about {duration(seconds)} on {workers}."


def plan(experiment: Experiment) -> None:
    def task(job_runs: bool, trains: bool) -> str:
        return "train and score" if trains else "score" if job_runs else "make"

    rows = [
        (job.title, task(bool(job.runs), job.trains), duration(job.seconds)) for job in experiment.jobs if job.seconds
    ]
    if rows:
        table("", ("job", "to do", "time"), rows)
    for skip in (skip for manifest in experiment.manifests for skip in manifest.skipped):
        print(f"{skip.model} is skipped on {skip.case}: {skip.reason}")
    print(headline(experiment))


def _error(cell: Cell, step: int) -> str:
    if share := cell.curve("diverged")[:, step - 1].mean():
        return f"diverged {percent(share)}"
    return f"{cell.curve('rel_l2')[:, step - 1].mean():.2e}"


def _row(cell: Cell) -> list[str]:
    if cell.failed or not cell.results:
        return ["failed" if cell.failed else "missing"]
    one_step = cell.scalars("one_step", "rel_l2").mean()
    errors = [
        "" if math.isnan(one_step) else f"{one_step:.2e}",
        _error(cell, cell.case.window),
        _error(cell, cell.case.steps),
    ]
    parameters, seconds = (cell.scalars("cost", key).mean() for key in ("parameters", "train_seconds"))
    return errors + ([f"{parameters:,.0f}", duration(seconds)] if parameters > 0 else [])


def summary(study: Study) -> None:
    for case in study.cases:
        cells = [cell for model in study.models if (cell := study.cells.get((case.name, model.name)))]
        seeds = f"mean of {study.seeds} seeds" if study.seeds > 1 else "one seed"
        title = f"\n{', '.join(filter(None, [case.label, case.group]))}: Rel.L2 ({describe(study.manifest)}, {seeds})"
        rows = [["model", "one step", f"step {case.window}", f"step {case.steps}", "parameters", "training"]]
        rows += [[" ".join([cell.model.name, *assignments(cell.own)]), *_row(cell)] for cell in cells]
        if case.window == case.steps:
            rows = [row[:3] + row[4:] for row in rows]
        table(title, rows[0], rows[1:], left=1)
    for (case_name, model), cell in study.cells.items():
        failed = (result.provenance.get("metric_failures", {}) for result in cell.results.values())
        for metric, cause in next(filter(None, failed), {}).items():
            note(f"the metric {metric} failed for {model} on {case_name}, and is left empty: {cause}")
        for names in {result.provenance.get("not_given") for result in cell.results.values()} - {None}:
            note(f"{model} on {case_name} was not given {names}, since its constructor has no `in_channels`")
    for (case_name, model), reason in study.skipped.items():
        note(f"{model} was skipped on {case_name}: {reason}")


def failures(causes: Mapping[str, str]) -> None:
    for title, cause in list(causes.items())[:20]:
        note(f"failed: {title}: {cause}")
    note(f"{len(causes)} failed. Once the cause is gone, the same command does only those.")
