"""Stops, crashes, full disks and damage."""

import os
import resource
import signal
from pathlib import Path

import pytest
import torch

from bench.core.registry import MODELS
from bench.data.in_memory import as_path
from bench.system.cache import entries
from bench.training import checkpoint, loop
from bench.training.trainer import Trainer

RUN = "run --scale smoke --jobs 1 --pde burgers"
NOISY = """
from torch import nn
class Noisy(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv1d(1, 8, 1), nn.Dropout(), nn.BatchNorm1d(8), nn.Conv1d(8, 1, 1))
"""
FRAGILE = """
import pathlib, torch
class Fragile(torch.nn.Conv1d):
    def __init__(self):
        super().__init__(1, 1, 1)
    def forward(self, u):
        if pathlib.Path("fault").exists():
            torch.empty(1 << 60, dtype=torch.uint8)
        return super().forward(u)
"""


@pytest.mark.parametrize("model", ["afno", "afno-x", "fno-neuralop", "freqmoe", "sgno", "noisy.py:Noisy"])
def test_a_run_stopped_in_either_stage_resumes_to_the_same_numbers(
    model, cli, numbers, unbroken, empty_cache, monkeypatch
):
    Path("noisy.py").write_text(NOISY)
    expected, taken, step, stops = unbroken(f"{RUN} --model {model}"), [], Trainer.__call__, [7, 2]

    def stopping(self, number, *windows):
        if stops and number == stops[-1]:
            stops.pop()
            raise KeyboardInterrupt
        taken.append(number)
        return step(self, number, *windows)

    monkeypatch.setattr(Trainer, "__call__", stopping)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    assert [cli(RUN, "--model", model).code for _ in range(3)] == [130, 130, 0]
    assert taken == list(range(10))
    assert numbers() == expected
    assert not list(empty_cache.rglob(f"*.{checkpoint.FILE}"))


def test_a_process_killed_again_and_again_ends_with_the_same_numbers(
    cli, numbers, unbroken, empty_cache, launch, wait_until
):
    command = f"{RUN} --model afno --steps 90"
    expected = unbroken(command)
    # With a checkpoint a step, a kill is likely to land in the middle of writing one.
    before, seen = "from bench.training import loop; loop.CHECKPOINT_SECONDS = 0", set()
    for stop, code, checkpoints in ((signal.SIGKILL, -9, 5), (signal.SIGINT, 130, 20), (signal.SIGKILL, -9, 35)):
        process = launch(command, before, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_until(
            lambda n=checkpoints: seen.update(empty_cache.glob(f"weights/*/*.{checkpoint.FILE}")) or len(seen) >= n
        )
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == code
    assert cli(command).code == 0
    assert numbers() == expected
    assert not list(empty_cache.rglob("*.partial"))


@pytest.mark.parametrize(
    "pattern", ["data/*train*/*.h5", "data/*test*/*.h5", "data/*/*.json", "weights/*/*.safetensors"]
)
def test_a_damaged_cache_entry_is_noticed_and_rebuilt(pattern, cli, numbers, empty_cache):
    cli(RUN, "--model fno")
    (path,) = empty_cache.glob(pattern)
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)
    assert cli(RUN, "--model fno --results again").code == 0
    assert numbers("again") == numbers()
    assert [found.read_bytes() != content for found in empty_cache.glob(pattern)] == [True]


@pytest.mark.parametrize("more", ["--model afno", "--model fno --pde ks"])
def test_a_full_disk_gives_one_clear_error_and_harms_nothing(more, cli, numbers, empty_cache, launch):
    cli(RUN, "--model fno")
    stored = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.stat().st_size}

    def fill_disk():
        """The nearest that a test can come without a file system of its own: no file may grow past 6 kB."""
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    process = launch(f"{RUN} {more}", preexec_fn=fill_disk, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.splitlines()[-1].startswith(f"error: File too large: {empty_cache}"), errors
    assert "Traceback" not in errors
    assert all(path.read_bytes() == content for path, content in stored.items())
    assert not list(Path().rglob("*.partial"))
    assert cli(RUN, more).code == 0
    assert len(numbers()) == 2


def test_two_commands_share_a_cache_and_a_results_folder(cli, numbers, unbroken, empty_cache, launch):
    command = f"{RUN} --model fno --model afno --steps 60"
    processes = [launch(command), launch(command)]
    expected = unbroken(command)
    assert [process.wait() for process in processes] == [0, 0]
    assert numbers() == expected


def test_a_run_out_of_memory_is_recorded_the_others_go_on_and_it_is_retried(cli, numbers):
    Path("fragile.py").write_text(FRAGILE)
    Path("fault").touch()
    reply = cli(RUN, "--model fragile.py:Fragile --model fno")
    assert (reply.code, len(numbers())) == (1, 1)
    (record,) = Path("results").glob("runs/*.failed.json")
    assert "allocate" in reply.err
    assert "allocate" in record.read_text()
    Path("fault").unlink()
    assert (cli(RUN, "--model fragile.py:Fragile --model fno").code, len(numbers()), record.exists()) == (0, 2, False)


def test_data_that_cannot_be_made_fails_its_runs_alone(cli, numbers):
    reply = cli(RUN, "--pde ks --model fno --set burgers.dt=5")
    assert (reply.code, len(numbers())) == (1, 1)
    assert "burgers.substeps" in reply.err


@pytest.mark.parametrize("model", [name for name, plugin in MODELS.built_in.items() if plugin.cls.role != "variant"])
def test_training_that_blows_up_is_a_diverged_result_and_no_failure(model, cli):
    reply = cli(RUN, "--set lr=1e12 --model", model)
    assert reply.code == 0
    assert ("diverged 100%" in reply.out) == (MODELS.get(model).cls.learns and model != "linear")  # it has no rate


def test_an_array_that_is_given_again_counts_as_used(cli, empty_cache):
    path = Path(as_path(torch.ones(2, 3, 4), empty_cache))
    os.utime(path.parent, (0, 0))
    assert as_path(torch.ones(2, 3, 4), empty_cache) == str(path)
    assert "Deleted 0 " in cli("cache prune --older-than 30").out


def test_the_cache_is_listed_and_pruned_and_nothing_else_in_it_is_touched(cli, empty_cache):
    cli(RUN, "--model fno")
    (empty_cache / "data" / "my-own").mkdir()
    assert "fno-burgers" in cli("cache list").out
    old, busy, *_ = entries(empty_cache)
    os.utime(old.folder, (0, 0))
    assert "Deleted 1 " in cli("cache prune --older-than 30").out
    with busy.locked():
        assert "Deleted 2 " in cli("cache prune --all").out
    assert entries(empty_cache) == [busy]
    assert (empty_cache / "data" / "my-own").exists()
