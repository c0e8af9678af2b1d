"""What remains to be done for some runs, as jobs with their expected time."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import torch

from bench.core.registry import MODELS
from bench.data.source import Source
from bench.experiment import estimate, work
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.experiment.work import Outcome
from bench.system.devices import computing
from bench.system.randomness import CPU
from bench.training import weights
from bench.training.loop import Report

WORTH_TIMING = 100  # steps of training


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    work: Callable[[Report], list[Outcome]]
    seconds: float
    runs: dict[str, Run] = field(default_factory=dict)  # by the key of the result that it owes each
    needs: frozenset["Job"] = frozenset()
    trains: bool = False


def pending(runs: Iterable[Run], resources: Resources, thorough: bool) -> list[Job]:
    """Data first, then runs, each longest first. Runs that share weights are one job."""
    # Unless the plan is all that is wanted, the GPU is left to the workers: it may admit only one process.
    device = resources.planning_device if thorough else CPU
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if not resources.store.is_done(run.key):
            groups.setdefault(run.weights if run.training else run.key, []).append(run)
    data: dict[str, Job] = {}
    units: dict[str, tuple[float, float]] = {}
    seconds: dict[str, tuple[float, float]] = {}

    def data_job(source: Source) -> Job:
        if source.key not in data:
            data[source.key] = _data_job(source, resources, device)
        return data[source.key]

    def seconds_of(run: Run) -> tuple[float, float]:
        if run.setting not in seconds:  # seeds share it
            if (kind := estimate.kind_of(run)) not in units:
                long = run.method.learns and run.method.recipe.steps >= WORTH_TIMING
                # Timing a CPU would take long, and say little of the GPU that does the work.
                timed = thorough or (long and run.method.model in MODELS.built_in and resources.planning_device == CPU)
                units[kind] = estimate.unit_seconds(run, device, resources.threads, timed)
            seconds[run.setting] = estimate.run_seconds(run, *units[kind], device.type == "cpu")
        return seconds[run.setting]

    jobs = []
    for group in groups.values():
        first = group[0]
        trains = first.method.learns and not first.entry(resources.cache).holds(weights.FILE)
        sources = [first.task.train, *(run.task.test for run in group), first.task.valid if trains else None]
        sources += [source for run in group for source in run.task.further]
        total = sum(seconds_of(run)[1] for run in group) + (seconds_of(first)[0] if trains else 0)
        needs = frozenset(data_job(source) for source in sources if source)
        perform = partial(work.perform, group, resources)
        jobs.append(Job(first.title, perform, total, {run.key: run for run in group}, needs, trains))
    return [job for part in (data.values(), jobs) for job in sorted(part, key=lambda job: -job.seconds)]


def _data_job(source: Source, resources: Resources, device: torch.device) -> Job:
    seconds = 0.0
    if not source.entry(resources.cache).holds("*"):
        with computing(resources.threads), suppress(SystemExit):  # the job meets it again, and records it
            seconds = source.seconds_to_make(device)
    return Job(f"{source.name} {source.split} data", partial(work.prepare, source, resources), seconds)


def timings(timed: Mapping[str, Run], resources: Resources) -> list[Job]:
    """The timings that are still owed. They follow all other jobs."""
    jobs, store = [], resources.store
    for key, run in timed.items():
        if not store.is_done(key) and (scored := store.result(run.key)):
            if scored.status == "failed":
                store.save(*work.failure(run, key, scored.error))
            else:
                timing = partial(work.time_alone, run, (scored, store.arrays(run.key, "curves")), key, resources)
                jobs.append(Job(f"timing {run.title}", timing, 1.0, {key: run}))
    return jobs
