"""Runs at `quick` that are scored on validation data. They are stored, so a script that is stopped goes on."""

import argparse
from pathlib import Path
from statistics import fmean

from bench.accel.allocator import keep_freed_memory
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources

PDES = ["burgers", "allen-cahn", "ks", "ns", "swe", "cgl"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--pde", action="append", help="by default the paper's six")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--results", type=Path, default=Path("results/validation"))
    return parser


def measure(options, pde, model, settings, seeds=None):
    """Means over the seeds: Rel.L2 of one step, at the end of the training window and at the ranked step; seconds."""
    keep_freed_memory()
    request = Request(pdes=[pde], models=[model], overrides=settings, seeds=seeds or options.seeds, scored="valid")
    experiment = plan(request, Resources(options.results, "cpu", jobs=1))
    experiment.manifests.clear()  # no table is to show validation errors
    if failures := experiment.run():
        raise SystemExit(failures)
    store, runs = experiment.resources.store, experiment.runs.values()
    results = [store.result(run.key) for run in runs]
    return {
        "one_step": fmean(result.one_step["rel_l2"] for result in results),
        "rollout": fmean(store.curves(run.key)[run.task.window - 1, 0] for run in runs),
        "ranked": fmean(store.curves(run.key)[(run.task.ranking[0] or run.task.window) - 1, 0] for run in runs),
        "seconds": fmean(result.cost["train_seconds"] for result in results),
    }
