import os
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from bench.cli.app import invoke

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests never touch the user's cache. They share one, so that smoke data and models are made once."""
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(cache))
        yield cache


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def reference():
    """The folder of files made by others."""
    if not os.environ.get("BENCH_REFERENCE_DIR"):
        pytest.skip("BENCH_REFERENCE_DIR is not set")
    return Path(os.environ["BENCH_REFERENCE_DIR"])


@dataclass
class Reply:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Whether the command stopped with exit code 2 and one line that holds all the words."""
        return self.code == 2 and len(self.err.strip().splitlines()) == 1 and all(word in self.err for word in words)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `bench` in this process, in an empty folder. Strings are split at spaces; paths and lists are not."""
    monkeypatch.chdir(tmp_path)

    def call(*parts):
        words = []
        for part in parts:
            words += part.split() if isinstance(part, str) else part if isinstance(part, list) else [str(part)]
        capsys.readouterr()
        code = invoke(words)
        return Reply(code, *capsys.readouterr())

    return call
