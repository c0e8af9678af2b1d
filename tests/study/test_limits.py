"""Requests that no machine could meet."""

import subprocess
import sys
from pathlib import Path

import pytest

FILES = {
    "deep.toml": "a = " + "[" * 5000 + "]" * 5000,
    "long.toml": "# a comment\n" * 100_000,
    "mixed.toml": "[cases.c]\npde = 'ns'\n" + "".join(f"train.{key} = {list(range(1, 201))}\n" for key in ("nu", "dt")),
    "seeds.toml": "pdes = ['ks']\nseeds = 1000000000",
    "steps.toml": "[cases.c]\npde = 'ks'\nsteps = 1000000000",
    **{f"{n}.toml": f"include = {[f'{n + 1}.toml'] * 10}" for n in range(9)},
    "9.toml": "pdes = ['ks']",
    "deep.py": "from torch import nn\nclass Deep(nn.Sequential):\n"
    "  def __init__(self, depth=2):\n    super().__init__(*(nn.PReLU() for _ in range(depth)))",
}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--set train=1000000000", "train is over the limit"),
        ("--set burgers.points=1073741824", "burgers.points is over the limit"),
        ("--steps 1000000000000", "steps is over the limit"),
        ("--sweep rollout=10,1e9", "rollout is over the limit"),
        ("--jobs 100000", "--jobs"),
        ("--suite all --seeds 10000", "the number of runs"),
        ("--suite deep.toml", "not TOML"),
        ("--suite long.toml", "size of long.toml"),
        ("--suite mixed.toml", "combinations"),
        ("--suite seeds.toml", "--seeds"),
        ("--suite steps.toml", "over the limit"),
        ("--suite 0.toml", "number of suites"),
        ("--pde ks --model deep.py:Deep --set depth=1000000000", "weight tensors"),
        ("--pde ns --model fno --set points=1000000", "generating ns needs"),
        ("--pde ks --model fno --set train=10000000 --set test=10000000 --set rollout=10000000", "disk"),
        ("--pde ks --model fno --set history=9", "nothing to predict"),
        ("--pde ks --model fno --set history=5 --set rollout=3", "nothing to predict"),
        (f"--set {'x' * 5000}=1", "unknown setting"),
        (f"--pde ks --model fno --set width={'[' * 5000}", "bad value"),
    ],
    ids=lambda text: text[:40],
)
def test_it_is_refused_in_one_short_line(cli, empty_cache, arguments, words):
    for name, text in FILES.items():
        Path(name).write_text(text)
    reply = cli("run --scale smoke", arguments)
    assert reply.refused(words), reply
    assert len(reply.err) < 300
    assert not list(empty_cache.glob("*/*"))


def test_a_number_past_a_limit_does_not_wait_for_torch():
    script = "import sys; from bench.cli.app import invoke; print(invoke(sys.argv[1:]), 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "run", "--steps", "9" * 12], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "False"]
