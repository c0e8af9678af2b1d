"""Carrying out jobs. A failure is recorded and the others go on."""

import errno
from collections.abc import Sequence

from bench.core.errors import one_line
from bench.core.workplace import Workplace
from bench.execution import jobs as job_lists
from bench.execution.jobs import Job
from bench.execution.tasks import failure
from bench.execution.workers import Workers
from bench.planning.plan import Plan
from bench.store.folder import Store


class Observer:
    """Told how the work goes. This one ignores it."""

    def ready(self) -> None:
        """The folders and the workers are there."""

    def begin(self, jobs: Sequence[Job]) -> None: ...

    def advance(self, job: Job, share: float) -> None: ...

    def finish(self, job: Job, error: str) -> None: ...


def execute(
    plan: Plan, jobs: Sequence[Job], store: Store, place: Workplace, workers: Workers, observer: Observer
) -> dict[str, str]:
    """Do the plan's pending jobs, then its timings one at a time. Returns the cause of each failure, by job."""
    failures = _carry_out(jobs, store, workers, observer, alone=False)
    return failures | _carry_out(job_lists.timings(plan, store, place), store, workers, observer, alone=True)


def _carry_out(jobs: Sequence[Job], store: Store, workers: Workers, observer: Observer, alone: bool) -> dict[str, str]:
    waiting, running = dict.fromkeys(jobs), 0
    ended: dict[Job, str] = {}  # the cause of its failure, or ""

    def end(job: Job, error: str) -> None:
        for key, run in job.runs.items() if error else ():
            store.save(*failure(run, key, error))
        ended[job] = error
        observer.finish(job, error)

    if jobs:
        observer.begin(jobs)
    while waiting or running:
        # Jobs are handed out one a worker, so the order holds and a dying worker takes no queue with it.
        free = (1 if alone else workers.capacity()) - running
        while free > 0 and (job := next((job for job in waiting if job.needs <= ended.keys()), None)):
            del waiting[job]
            if causes := [ended[need] for need in job.needs if ended[need]]:
                end(job, causes[0])
            else:
                observer.advance(job, 0.0)
                workers.start(job, observer.advance)
                running, free = running + 1, free - 1
        for job, outcomes in workers.finished():
            running -= 1
            if isinstance(outcomes, OSError) and outcomes.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise outcomes  # every other job would meet it too
            for outcome in [] if isinstance(outcomes, BaseException) else outcomes:
                store.save(*outcome)
            end(job, one_line(outcomes) if isinstance(outcomes, BaseException) else "")
    return {job.title: error for job, error in ended.items() if error}
