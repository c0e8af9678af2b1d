"""Who does the jobs: this process, or Dask workers. A failure is recorded and the others go on."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import psutil
import torch

from bench.core.errors import UsageError, one_line
from bench.experiment import estimate
from bench.experiment.jobs import Job
from bench.experiment.resources import Resources
from bench.experiment.work import Outcome, failure
from bench.store.folder import Store
from bench.system.devices import memory_of
from bench.training.loop import Report

Finished = tuple[Job, list[Outcome] | BaseException]

MEMORY_PER_WORKER = 4 << 30
# A process takes this much of a GPU before its first tensor. The margin is for torch's cache and for scoring.
GPU_CONTEXT, GPU_MARGIN, MOST_ON_A_GPU = 2 << 30, 2, 8
WORTH_STARTING = 8.0  # seconds of work, under which workers take longer to start than they save


class Observer:
    """Told how the work goes. This one ignores it."""

    def ready(self) -> None:
        """The folders and the workers are there."""

    def waiting(self) -> None:
        """The scheduler has no worker at present."""

    def begin(self, jobs: Sequence[Job]) -> None: ...

    def advance(self, job: Job, share: float, errors: str = "") -> None:
        """`errors` are the latest training loss and validation error, in words."""

    def finish(self, job: Job, error: str) -> None: ...


def attempt(work: Callable[[Report], list[Outcome]], report: Report) -> list[Outcome]:
    """Do a job's work. A user's code that exits ends its own job, and neither the command nor a worker."""
    try:
        return work(report)
    except SystemExit as leaving:
        raise UsageError(
            f"its code called sys.exit({'' if leaving.code is None else repr(leaving.code):.80})"
        ) from None


class Workers:
    """This process, one job at a time."""

    def __init__(self) -> None:
        self._finished: list[Finished] = []

    def capacity(self, observer: Observer) -> int:
        return 1

    def start(self, job: Job, observer: Observer) -> None:
        try:
            self._finished.append((job, attempt(job.work, partial(observer.advance, job))))
        except Exception as error:
            self._finished.append((job, error.with_traceback(None)))  # the traceback would keep its tensors

    def finished(self) -> list[Finished]:
        """The jobs that have ended since the last call, after a short wait if there are none."""
        finished, self._finished = self._finished, []
        return finished


def worker_count(jobs: Sequence[Job], resources: Resources) -> int:
    """By default as many as the cores and the memory allow, that of the GPUs included."""
    if (wanted := resources.jobs) is None:
        if sum(job.seconds for job in jobs) < WORTH_STARTING:
            return 1
        from dask.system import CPU_COUNT  # these two respect a container's limits
        from distributed.system import MEMORY_LIMIT

        memory = min(MEMORY_LIMIT, psutil.virtual_memory().available)
        cores, trainings = CPU_COUNT // resources.threads, sum(job.trains for job in jobs)
        # Three runs on two cores end sooner by sharing them, than if one waits and then leaves a core idle.
        wanted = min(trainings if cores < trainings < 2 * cores else cores, memory // MEMORY_PER_WORKER)
        if (device := resources.planning_device).type == "cuda":
            gpus = torch.cuda.device_count()
            wanted = gpus * max(1, min(wanted // gpus, _runs_that_fit(jobs, memory_of(device))))
    return max(1, min(wanted, len(jobs)))


def _runs_that_fit(jobs: Sequence[Job], memory: int) -> int:
    """On one GPU. A small run mostly waits for its kernels to be launched, so several share a GPU well."""
    kinds = {estimate.kind_of(run): run for job in jobs if job.trains for run in job.runs.values()}
    need = GPU_CONTEXT + GPU_MARGIN * max(map(estimate.resident_bytes, kinds.values()), default=0)
    return min(MOST_ON_A_GPU, int(memory / need))


@contextmanager
def start_workers(count: int, resources: Resources) -> Iterator[Workers]:
    if resources.scheduler is None and count == 1:
        yield Workers()
        return
    from bench.experiment import cluster  # Dask takes a while to import

    address = resources.scheduler
    with cluster.connect(address) if address else cluster.start_local(count, resources) as client:
        yield cluster.DaskWorkers(client)


def carry_out(
    jobs: Sequence[Job], store: Store, workers: Workers, observer: Observer, one_at_a_time: bool = False
) -> dict[str, str]:
    """Do each job once those that it needs are done. Returns the cause of each failure, by the job's title."""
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
        capacity = workers.capacity(observer)
        free = (1 if one_at_a_time else capacity) - running
        while free > 0 and (job := next((job for job in waiting if job.needs <= ended.keys()), None)):
            del waiting[job]
            if causes := [ended[need] for need in job.needs if ended[need]]:
                end(job, causes[0])
            else:
                observer.advance(job, 0.0)
                workers.start(job, observer)
                running, free = running + 1, free - 1
        for job, outcomes in workers.finished():
            running -= 1
            if isinstance(outcomes, OSError) and outcomes.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise outcomes  # every other job would meet it too
            for outcome in [] if isinstance(outcomes, BaseException) else outcomes:
                store.save(*outcome)
            end(job, one_line(outcomes) if isinstance(outcomes, BaseException) else "")
    return {job.title: error for job, error in ended.items() if error}
