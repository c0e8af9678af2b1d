"""What is decided about a GPU before any work, on made-up cards."""

import errno
import fcntl
from types import SimpleNamespace

import pytest
import torch

from bench.core.errors import UsageError
from bench.experiment import workers
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.system.cache import Entry
from bench.system.devices import pick_device


def pretend(monkeypatch, usable=True, capability=(9, 0), gigabytes=80, count=1):
    answers = {
        "is_available": usable,
        "device_count": count,
        "get_arch_list": ["sm_75", "sm_90", "sm_120", "compute_120"],
        "get_device_capability": capability,
        "get_device_name": "V100",
        "get_device_properties": SimpleNamespace(total_memory=gigabytes << 30),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)


@pytest.mark.parametrize(("card", "words"), [({"usable": False}, "driver"), ({"capability": (7, 0)}, "no kernels")])
def test_a_card_that_torch_cannot_use_is_named(monkeypatch, card, words):
    pretend(monkeypatch, **card)
    with pytest.warns(UserWarning, match=words):
        assert pick_device("auto").type == "cpu"
    with pytest.raises(UsageError, match=words):
        pick_device("cuda")


@pytest.mark.parametrize(("gigabytes", "count", "expected"), [(80, 1, 8), (7, 1, 3), (7, 2, 6), (1, 2, 2)])
def test_a_gpu_takes_as_many_runs_as_fit(monkeypatch, tmp_path, gigabytes, count, expected):
    request = Request(scale="smoke", pdes=["burgers"], models=["fno"], seeds=60)
    jobs = plan(request, Resources(tmp_path, "cpu", cache=tmp_path)).jobs
    pretend(monkeypatch, gigabytes=gigabytes, count=count)
    monkeypatch.setattr("dask.system.CPU_COUNT", 16)
    monkeypatch.setattr(workers, "MEMORY_PER_WORKER", 1)
    monkeypatch.setattr(workers, "WORTH_STARTING", 0)
    assert workers.worker_count(jobs, Resources(tmp_path)) == expected


@pytest.mark.parametrize(("seeds", "expected"), [(2, 2), (3, 3), (4, 2), (5, 2)])
def test_three_runs_share_two_cores(monkeypatch, tmp_path, seeds, expected):
    resources = Resources(tmp_path, "cpu", cache=tmp_path)
    jobs = plan(Request(scale="smoke", pdes=["burgers"], models=["fno"], seeds=seeds), resources).jobs
    monkeypatch.setattr("dask.system.CPU_COUNT", 2)
    monkeypatch.setattr(workers, "MEMORY_PER_WORKER", 1)
    monkeypatch.setattr(workers, "WORTH_STARTING", 0)
    assert workers.worker_count(jobs, resources) == expected


def test_a_cache_without_locks_is_refused(monkeypatch, tmp_path):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(UsageError, match="BENCH_CACHE"), Entry(tmp_path / "entry").locked():
        pass
