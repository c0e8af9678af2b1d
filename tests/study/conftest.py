import json
import subprocess
import sys
import time
from pathlib import Path

import pytest


@pytest.fixture
def numbers():
    """numbers(folder): the errors of each finished run, by key."""

    def read(folder="results"):
        records = [json.loads(path.read_text()) for path in Path(folder).glob("runs/*.json")]
        return {r["key"]: (r["one_step"], r["summary"]) for r in records if r["status"] == "done"}

    return read


@pytest.fixture
def unbroken(cli, numbers, monkeypatch):
    """The numbers of a command that is left in peace, with a cache of its own."""

    def run(arguments):
        with monkeypatch.context() as patch:
            patch.setenv("BENCH_CACHE", "unbroken-cache")
            assert cli(arguments, "--results unbroken").code == 0
        return numbers("unbroken")

    return run


@pytest.fixture
def launch(tmp_path):
    """launch(arguments, before): `bench` as a process of its own, which first runs the code `before`."""
    started = []

    def start(arguments, before="pass", **options):
        script = f"{before}\nfrom bench.cli.app import main\nmain()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([sys.executable, "-c", script, *arguments.split()], cwd=tmp_path, **pipes, **options)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)
        return found

    return wait
