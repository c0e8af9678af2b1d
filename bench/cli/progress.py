"""Progress on stderr: a line for each finished job, and on a terminal a bar."""

import time
from collections.abc import Sequence
from typing import Self

from rich import progress

from bench.cli.display import ERRORS, duration, headline, note
from bench.execution.execute import Observer
from bench.execution.jobs import Job
from bench.study.session import Session


class Progress(Observer):
    def __init__(self, session: Session) -> None:
        columns = (
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        self._bar = progress.Progress(*columns, console=ERRORS, transient=True, disable=not ERRORS.is_terminal)
        self._task, self._session = self._bar.add_task("starting", total=None), session

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def ready(self) -> None:
        note(headline(self._session))

    def begin(self, jobs: Sequence[Job]) -> None:
        self._count, self._finished, self._began = len(jobs), 0, time.monotonic()
        self._total, self._done = sum(job.seconds for job in jobs), 0.0
        self._running: dict[Job, float] = {}

    def _left(self) -> str:
        """The estimates at first, corrected more and more by the pace so far."""
        done = self._done + sum(job.seconds * share for job, share in self._running.items())
        prior = 0.05 * self._total + 1e-3
        pace = (time.monotonic() - self._began + prior / self._session.workers) / (done + prior)
        left = f"about {duration(max(0, self._total - done) * pace)} left"
        titles = "; ".join(job.title for job in list(self._running)[:2])
        self._bar.update(self._task, total=self._total, completed=done, description=f"{left}  {titles}")
        return left

    def advance(self, job: Job, share: float) -> None:
        self._running[job] = share
        self._left()

    def finish(self, job: Job, error: str) -> None:
        self._running.pop(job, None)
        self._done, self._finished = self._done + job.seconds, self._finished + 1
        outcome = f"FAILED: {error}" if error else "trained" if job.trains else "done"
        left = f" ({self._left()})" if self._finished < self._count else ""
        note(f"[{self._finished}/{self._count}] {job.title}: {outcome}{left}")
