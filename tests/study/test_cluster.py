"""Runs on real Dask workers, all on this machine's loopback."""

import contextlib
import os
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bench.experiment import cluster
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources

# While the file `die` exists it kills its process in mid-training; unless `always`, only once.
MORTAL = """
import os, pathlib, torch
from bench.training import loop
loop.CHECKPOINT_SECONDS = 0
class Mortal(torch.nn.Conv1d):
    def __init__(self):
        super().__init__(1, 1, 3, padding=1)
        self.calls = 0
    def forward(self, u):
        self.calls += 1
        die = pathlib.Path(__file__).with_name("die")
        if self.calls == 12 and die.exists():
            if die.read_text() != "always":
                die.unlink()
            os.kill(os.getpid(), 9)
        return super().forward(u)
"""
RUN = "run --scale smoke --pde burgers --model fno --model afno --model solver --model mortal.py:Mortal --seeds 2"


def test_a_scheduler_gives_the_serial_numbers_also_when_a_worker_is_killed(cli, numbers, unbroken, empty_cache):
    Path("mortal.py").write_text(MORTAL)
    serial = unbroken(f"{RUN} --jobs 1")
    Path("die").touch()
    with cluster.start_local(2, Resources(device_name="cpu", cache=empty_cache)) as client:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [
            link.laddr.ip for process in family for link in process.net_connections() if link.status == "LISTEN"
        ]
        assert len(listening) >= 5
        assert set(listening) == {"127.0.0.1"}
        reply = cli(RUN, "--scheduler", client.scheduler.address)
    assert reply.code == 0, reply.err
    assert not Path("die").exists()
    assert numbers() == serial
    assert reply.err.count("burgers train data: done") == 1


def test_a_run_that_always_kills_its_worker_fails_alone(cli, numbers, empty_cache):
    Path("mortal.py").write_text(MORTAL)
    Path("die").write_text("always")
    reply = cli(RUN.replace("--seeds 2", "--set horizon=5 --steps 40"), "--jobs 2")
    assert reply.code == 1
    assert "Mortal on burgers, seed 0: its worker died" in reply.err
    assert len(numbers()) == 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_command(stop, empty_cache, launch, wait_until):
    process = launch(
        "run --scale smoke --pde burgers --model fno --seeds 2 --steps 1000000 --jobs 2",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: list(empty_cache.glob("data/*/*.json")))
    workers = psutil.Process(process.pid).children(recursive=True)
    try:
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)  # Ctrl-C goes to the whole group
        errors = process.communicate(timeout=60)[1]
        assert len(workers) >= 2
        assert stop == signal.SIGKILL or (process.returncode == 130 and "Traceback" not in errors), errors
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_an_unreachable_scheduler_is_one_clear_error(cli, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        reply = cli("run --scale smoke --pde ks --model fno --scheduler", address)
    assert reply.refused("cannot reach", address), reply


def test_a_scheduler_without_workers_says_so_once():
    heard = []
    observer = SimpleNamespace(waiting=lambda: heard.append("waiting"))
    with cluster.start_local(0, Resources(device_name="cpu")) as client:
        workers = cluster.DaskWorkers(client)
        assert [workers.capacity(observer), workers.capacity(observer)] == [1, 1]
    assert heard == ["waiting"]


def test_data_comes_first_and_then_the_longest_runs(tmp_path):
    request = Request(scale="smoke", pdes=["burgers", "swe"], models=["persistence", "fno"])
    jobs = plan(request, Resources(tmp_path, cache=tmp_path)).jobs
    assert [bool(job.runs) for job in jobs] == [False] * 6 + [True] * 4
    assert (jobs[6].title, jobs[-1].title) == ("fno on swe, seed 0", "persistence on burgers, seed 0")
