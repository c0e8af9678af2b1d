"""Who does the jobs: this process, or Dask workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import psutil
import torch

from bench.core.errors import UsageError
from bench.core.workplace import Workplace
from bench.execution.jobs import Job
from bench.execution.tasks import Outcome

Finished = tuple[Job, list[Outcome] | BaseException]
Listener = Callable[[Job, float], None]

MEMORY_PER_WORKER = 4 << 30
WORTH_STARTING = 8.0  # seconds of work, under which workers take longer to start than they save


class Workers:
    """This process, one job at a time."""

    def __init__(self) -> None:
        self._finished: list[Finished] = []

    def capacity(self) -> int:
        return 1

    def start(self, job: Job, listener: Listener) -> None:
        try:
            self._finished.append((job, job.work(partial(listener, job))))
        except Exception as error:
            self._finished.append((job, error.with_traceback(None)))  # the traceback would keep its tensors

    def finished(self) -> list[Finished]:
        """The jobs that have ended since the last call, after a short wait if there are none."""
        finished, self._finished = self._finished, []
        return finished


def worker_count(asked: int | None, jobs: Sequence[Job], place: Workplace) -> int:
    """By default one a GPU, or as many as the cores and the memory allow."""
    if asked is not None and asked < 1:
        raise UsageError(f"--jobs must be at least 1, not {asked}")
    if asked is None and sum(job.seconds for job in jobs) < WORTH_STARTING:
        return 1
    if asked is None and place.device.type == "cuda":
        asked = torch.cuda.device_count()
    if asked is None:
        from dask.system import CPU_COUNT  # these two respect a container's limits
        from distributed.system import MEMORY_LIMIT

        memory = min(MEMORY_LIMIT, psutil.virtual_memory().available)
        asked = min(CPU_COUNT // place.threads, memory // MEMORY_PER_WORKER)
    return max(1, min(asked, len(jobs)))


@contextmanager
def hire(count: int, scheduler: str | None, place: Workplace) -> Iterator[Workers]:
    if scheduler is None and count == 1:
        yield Workers()
        return
    from bench.execution import cluster  # Dask takes a while to import

    with cluster.connect(scheduler) if scheduler else cluster.start_local(count, place) as client:
        yield cluster.DaskWorkers(client)
