"""Planned runs, and carrying them out: what `bench run`, `bench check` and `bench tune` share."""

from dataclasses import dataclass, field
from functools import cached_property

from bench.experiment import jobs as job_lists
from bench.experiment.jobs import Job
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.experiment.workers import Observer, carry_out, start_workers, worker_count
from bench.store.records import Manifest
from bench.store.results import Study, gather
from bench.system.files import require_writable


@dataclass
class Experiment:
    resources: Resources
    runs: dict[str, Run] = field(default_factory=dict)  # by key
    timed: dict[str, Run] = field(default_factory=dict)  # by the key of the result with timings
    manifests: list[Manifest] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how users' data is used
    thorough: bool = False  # time users' models too

    @cached_property
    def jobs(self) -> list[Job]:
        """What remains to be done."""
        return job_lists.pending(self.runs.values(), self.resources, self.thorough)

    @cached_property
    def workers(self) -> int:
        return worker_count(self.jobs, self.resources)

    def run(self, observer: Observer | None = None) -> dict[str, str]:
        """Do the pending jobs, then the timings one at a time. Returns the cause of each failure, by job."""
        resources, observer = self.resources, observer or Observer()
        require_writable(resources.results, "results folder")
        require_writable(resources.cache, "cache folder")
        with start_workers(self.workers, resources) as workers:
            observer.ready()
            for manifest in self.manifests:
                resources.store.save_manifest(manifest)
            failures = carry_out(self.jobs, resources.store, workers, observer)
            timings = job_lists.timings(self.timed, resources)
            return failures | carry_out(timings, resources.store, workers, observer, one_at_a_time=True)

    def studies(self) -> list[Study]:
        """The results of this experiment alone."""
        return [gather([manifest], [self.resources.store]) for manifest in self.manifests]
