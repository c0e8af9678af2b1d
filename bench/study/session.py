"""A request from plan to stored results: what `bench run` and `bench.run` share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.core.errors import UsageError
from bench.core.workplace import Workplace
from bench.execution import jobs as job_lists
from bench.execution.execute import Observer, execute
from bench.execution.workers import hire, worker_count
from bench.planning.feasibility import Feasibility
from bench.planning.forecast import Forecast
from bench.planning.plan import make_plan
from bench.planning.request import Request
from bench.planning.suite import Suite
from bench.store.folder import DEFAULT, Store
from bench.store.results import Study, gather
from bench.system.cache import default_cache
from bench.system.files import require_writable


@dataclass(frozen=True)
class Resources:
    results: Path = DEFAULT
    device: str = "auto"
    jobs: int | None = None
    scheduler: str | None = None
    threads: int = 1
    cache: Path = field(default_factory=default_cache)


class Session:
    """Making one plans and checks everything, and writes nothing."""

    def __init__(
        self, request: Request, resources: Resources, thorough: bool = False, members: Sequence[tuple[str, Suite]] = ()
    ) -> None:
        if resources.scheduler and resources.jobs is not None:
            raise UsageError("give --jobs or --scheduler, not both")
        if resources.threads < 1:
            raise UsageError(f"--threads must be at least 1, not {resources.threads}")
        self.resources, self.store = resources, Store(resources.results)
        self.place = Workplace(resources.cache, resources.device, resources.threads)
        remote = resources.scheduler is not None
        # With a cluster, only its workers need the device.
        here = (
            Workplace(resources.cache, "auto", resources.threads)
            if remote and resources.device == "cuda"
            else self.place
        )
        feasibility = Feasibility(here, self.store, thorough, resources.scheduler)
        self.plan = make_plan(request, feasibility, members)
        self.jobs = job_lists.pending(self.plan, self.store, Forecast(feasibility), self.place)
        self.workers = worker_count(resources.jobs, self.jobs, here)

    def run(self, observer: Observer, listed: bool = True) -> dict[str, str]:
        """Do what is pending, and return the cause of each failure. Unless `listed`, tables will not show it."""
        require_writable(self.resources.results, "results folder")
        require_writable(self.resources.cache, "cache folder")
        with hire(self.workers, self.resources.scheduler, self.place) as workers:
            observer.ready()
            for manifest in self.plan.manifests if listed else ():
                self.store.save_manifest(manifest)
            return execute(self.plan, self.jobs, self.store, self.place, workers, observer)

    def studies(self) -> list[Study]:
        """The results of this request alone."""
        return [gather([manifest], [self.store]) for manifest in self.plan.manifests]
