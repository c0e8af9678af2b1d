"""Where an experiment computes and keeps its files."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from bench.core.errors import UsageError
from bench.experiment import limits
from bench.store.folder import DEFAULT, Store
from bench.system.cache import default_cache
from bench.system.devices import hardware, pick_device


@dataclass(frozen=True)
class Resources:
    results: Path = DEFAULT
    device_name: str = "auto"  # each worker resolves it for itself
    jobs: int | None = None  # local workers; by default one a core, as memory allows
    scheduler: str | None = None  # the address of a Dask scheduler, in place of local workers
    threads: int = 1  # of each run
    cache: Path = field(default_factory=default_cache)

    def __post_init__(self) -> None:
        if self.scheduler and self.jobs is not None:
            raise UsageError("give --jobs or --scheduler, not both")
        for option, count in {"jobs": self.jobs, "threads": self.threads}.items():
            limits.check_count(option, count)

    @property
    def device(self) -> torch.device:
        return pick_device(self.device_name)

    @property
    def planning_device(self) -> torch.device:
        """With a cluster, only its workers need the GPU that was asked for."""
        return pick_device("auto") if self.scheduler and self.device_name == "cuda" else self.device

    @property
    def machine(self) -> tuple[str, int, str]:
        """What timings depend on."""
        return self.scheduler or hardware(self.planning_device), self.threads, "plain torch"

    @property
    def store(self) -> Store:
        return Store(self.results)
