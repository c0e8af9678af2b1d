"""A run that a release stored is found again under its key, so nothing is trained twice."""

from pathlib import Path

import pytest

from bench.core.settings import digest
from bench.experiment import feasibility
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.store.folder import Store
from bench.training.recipe import Recipe

PUBLISHED = Path(__file__).parents[2] / "results" / "published"


@pytest.mark.parametrize("scale", ["quick", "paper"])
def test_the_published_runs_keep_their_keys(scale, monkeypatch):
    monkeypatch.setattr(feasibility, "check_data", lambda *_: None)  # this machine need not have room for them
    for stored in Store(PUBLISHED / scale).manifests():
        names = {"pdes": [case.name for case in stored.cases], "models": [model.name for model in stored.models]}
        seeds = 1 + max(run.seed for run in stored.planned)
        request = Request(stored.suite, scale, seeds=seeds, overrides=stored.overrides, **names)
        experiment = plan(request, Resources(PUBLISHED / scale))
        if experiment.timed:  # their keys also name the machine
            made = Store(PUBLISHED / scale).result(stored.planned[0].key).provenance
            keys = {digest(key, (made["hardware"], made["threads"])) for key in experiment.runs}
        else:
            keys = experiment.runs.keys()
            assert {case.identity for case in stored.cases} <= {c.identity for c in experiment.manifests[0].cases}
        assert {run.key for run in stored.planned} <= keys


def test_a_new_setting_is_in_a_key_only_once_it_is_used():
    class Later(Recipe):
        first_fields = ""
        momentum: float = 0.9

    assert (
        digest(Later(steps=1, batch=1))
        == digest(Recipe(steps=1, batch=1))
        != digest(Later(steps=1, batch=1, momentum=0))
    )
