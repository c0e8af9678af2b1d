"""What remains to be done for a plan, as jobs with their expected time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bench.core.workplace import Workplace
from bench.data.source import Source
from bench.execution import tasks
from bench.execution.tasks import Outcome, Report
from bench.planning.forecast import Forecast
from bench.planning.plan import Plan
from bench.planning.runs import Run
from bench.store.folder import Store
from bench.system.devices import computing
from bench.training import weights


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    work: Callable[[Report], list[Outcome]]
    seconds: float
    runs: dict[str, Run] = field(default_factory=dict)  # by the key of the result that it owes each
    needs: frozenset["Job"] = frozenset()
    trains: bool = False


def pending(plan: Plan, store: Store, forecast: Forecast, place: Workplace) -> list[Job]:
    """Data first, then runs, each longest first. Runs that share weights are one job."""
    groups: dict[str, list[Run]] = {}
    for run in plan.runs.values():
        if not store.is_done(run.key):
            groups.setdefault(run.weights if run.recipe.training else run.key, []).append(run)
    data: dict[str, Job] = {}
    facts: dict[str, tuple[list[Job], float, float]] = {}
    jobs = []
    for runs in groups.values():
        for run in runs:
            if run.setting not in facts:  # seeds share all this
                sources = {source.key: source for source in (run.recipe.train, run.recipe.test)}
                data |= {
                    key: _data_job(source, place, forecast.place) for key, source in sources.items() if key not in data
                }
                facts[run.setting] = [data[key] for key in sources], *forecast.seconds(run.recipe)
        first = runs[0]
        trains = first.recipe.training is not None and not first.entry(place.cache).holds(weights.FILE)
        seconds = trains * facts[first.setting][1] + sum(facts[run.setting][2] for run in runs)
        needs = frozenset(job for run in runs for job in facts[run.setting][0])
        work = partial(tasks.perform, runs, place)
        jobs.append(Job(first.title, work, seconds, {run.key: run for run in runs}, needs, trains))
    return [job for part in (data.values(), jobs) for job in sorted(part, key=lambda job: -job.seconds)]


def _data_job(source: Source, place: Workplace, here: Workplace) -> Job:
    seconds = 0.0
    if not source.entry(place.cache).holds("*"):
        with computing(here.threads):
            seconds = source.seconds_to_make(here.device)
    return Job(f"{source.name} {source.split} data", partial(tasks.prepare, source, place), seconds)


def timings(plan: Plan, store: Store, place: Workplace) -> list[Job]:
    """The timings that are still owed. They follow all other jobs."""
    jobs = []
    for key, run in plan.timed.items():
        if not store.is_done(key) and (scored := store.result(run.key)):
            if scored.status == "failed":
                store.save(*tasks.failure(run, key, scored.error))
            else:
                work = partial(tasks.time_alone, run, (scored, store.arrays(run.key, "curves")), key, place)
                jobs.append(Job(f"timing {run.title}", work, 1.0, {key: run}))
    return jobs
