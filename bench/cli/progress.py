"""Progress on stderr: a line for each finished job. Runs under way show their errors in a bar, or else now and then."""

import time
from collections.abc import Sequence
from typing import Self

from rich import progress

from bench.cli.display import ERRORS, duration, headline, note
from bench.experiment.experiment import Experiment
from bench.experiment.jobs import Job
from bench.experiment.workers import Observer

QUIET_SECONDS = 30  # between lines on runs that are under way, where there is no terminal for a bar


class Progress(Observer):
    def __init__(self, experiment: Experiment) -> None:
        columns = (
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        self._bar = progress.Progress(*columns, console=ERRORS, transient=True, disable=not ERRORS.is_terminal)
        self._task, self._experiment = self._bar.add_task("starting", total=None), experiment

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def ready(self) -> None:
        note(headline(self._experiment))

    def waiting(self) -> None:
        note("The scheduler has no worker. Waiting for one; Ctrl-C stops, and loses nothing.")

    def begin(self, jobs: Sequence[Job]) -> None:
        self._count, self._finished, self._began = len(jobs), 0, time.monotonic()
        self._total, self._done = sum(job.seconds for job in jobs), 0.0
        self._running: dict[Job, float] = {}
        self._errors: dict[Job, str] = {}
        self._spoke = self._began

    def _left(self) -> str:
        """The estimates at first, corrected more and more by the pace so far."""
        done = self._done + sum(job.seconds * share for job, share in self._running.items())
        prior = 0.05 * self._total + 1e-3
        pace = (time.monotonic() - self._began + prior / self._experiment.workers) / (done + prior)
        left = f"about {duration(max(0, self._total - done) * pace)} left"
        titles = "; ".join(self._titled(job) for job in list(self._running)[:2])
        self._bar.update(self._task, total=self._total, completed=done, description=f"{left}  {titles}")
        return left

    def _titled(self, job: Job) -> str:
        return f"{job.title} ({errors})" if (errors := self._errors.get(job)) else job.title

    def advance(self, job: Job, share: float, errors: str = "") -> None:
        self._running[job], self._errors[job] = share, errors
        self._left()
        if errors and not ERRORS.is_terminal and time.monotonic() - self._spoke >= QUIET_SECONDS:
            note(f"{self._titled(job)}: {share:.0%}")
            self._spoke = time.monotonic()

    def finish(self, job: Job, error: str) -> None:
        self._running.pop(job, None)
        self._done, self._finished = self._done + job.seconds, self._finished + 1
        outcome = f"FAILED: {error}" if error else "trained" if job.trains else "done"
        if errors := self._errors.pop(job, ""):
            outcome += f", {errors}"
        left = f" ({self._left()})" if self._finished < self._count else ""
        note(f"[{self._finished}/{self._count}] {job.title}: {outcome}{left}")
