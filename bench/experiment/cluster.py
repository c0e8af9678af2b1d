"""Jobs on Dask distributed, on local workers or on an existing scheduler."""

import logging
import os
import queue
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dask
import torch
from distributed import Client, Future, KilledWorker, Nanny, Scheduler, SpecCluster, get_worker

from bench.accel.allocator import keep_freed_memory
from bench.core.errors import UsageError, one_line
from bench.experiment.jobs import Job
from bench.experiment.resources import Resources
from bench.experiment.work import Outcome
from bench.experiment.workers import Finished, Observer, Workers, attempt
from bench.training.loop import Report

CONNECT_SECONDS = 5
# A local worker's GPU. CUDA_VISIBLE_DEVICES would be set too late for a user's script that starts CUDA on import.
_GPU = "BENCH_WORKER_GPU"
_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_LOCAL_CONFIG = {
    # Dask's housekeeping wakes up to 100 times a second by default, on the cores that train.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.cycle": "10s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.work-stealing-interval": "2s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.daemon": True,
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": None,  # a long step is no sign of death; the nanny sees real ones
    "distributed.admin.tick.limit": "1h",
    # Dask's default trims the heap eagerly, which makes every training step fault its memory in anew.
    "distributed.nanny.pre-spawn-environ": {"MALLOC_ARENA_MAX": 1, "OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1},
}


@contextmanager
def start_local(count: int, resources: Resources) -> Iterator[Client]:
    """`count` worker processes that listen on loopback only, spread over the GPUs if those are used."""
    quiet = {"silence_logs": logging.CRITICAL}
    workers = {}
    for index in range(count):
        env = {_GPU: str(index % torch.cuda.device_count())} if resources.device.type == "cuda" else {}
        options = {"nthreads": 1, "memory_limit": 0, "env": env, **quiet, **_LOOPBACK}
        workers[index] = {"cls": Nanny, "options": options}
    scheduler = {"cls": Scheduler, "options": {"port": 0, **_LOOPBACK}}
    environment = dict(os.environ)  # a nanny writes its workers' variables into this process too
    try:
        with (
            dask.config.set(_LOCAL_CONFIG),
            SpecCluster(workers, scheduler, **quiet) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    finally:
        os.environ.clear()
        os.environ.update(environment)


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {one_line(error):.160}") from error


def _on_worker(work: Callable[[Report], list[Outcome]], topic: str, key: str) -> list[Outcome]:
    worker = get_worker()
    keep_freed_memory()
    if _GPU in os.environ:
        torch.cuda.set_device(int(os.environ[_GPU]))
    return attempt(work, lambda share, errors: worker.log_event(topic, [key, share, errors]))


class DaskWorkers(Workers):
    def __init__(self, client: Client) -> None:
        self._client, self._topic = client, f"bench-{uuid.uuid4().hex}"
        self._running: dict[str, tuple[Job, Observer, Future[list[Outcome]]]] = {}
        # A job's key, the share of it that is done or None once it has ended, and its latest errors.
        self._events: queue.SimpleQueue[tuple[str, float | None, str]] = queue.SimpleQueue()
        self._idle = False
        client.subscribe_topic(self._topic, self._hear)

    def _hear(self, event: Any) -> None:
        self._events.put(tuple(event[1]))

    def capacity(self, observer: Observer) -> int:
        try:
            count = len(self._client.nthreads())
        except Exception as error:
            raise ConnectionError(f"lost the Dask scheduler ({one_line(error):.120}); run again to go on") from error
        if not count and not self._idle:
            observer.waiting()
        self._idle = not count
        return max(1, count)

    def start(self, job: Job, observer: Observer) -> None:
        key = f"job-{uuid.uuid4().hex}"
        future = self._client.submit(_on_worker, job.work, self._topic, key, key=key)
        self._running[key] = job, observer, future
        future.add_done_callback(lambda _: self._events.put((key, None, "")))

    def finished(self) -> list[Finished]:
        with suppress(queue.Empty):
            while self._running:
                key, share, errors = self._events.get(timeout=2)
                if share is None:
                    return [self._collect(key)]
                if key in self._running:
                    job, observer, _ = self._running[key]
                    observer.advance(job, share, errors)
                    break  # so that workers that have joined get work
        return []

    def _collect(self, key: str) -> Finished:
        job, _, future = self._running.pop(key)
        try:
            return job, future.result()
        except KilledWorker:
            return job, UsageError("its worker died on every try: out of memory, or a crash in native code")
        except Exception as error:
            return job, error
