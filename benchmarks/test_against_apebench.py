"""APEBench's Burgers scenario from data to scores, with three seeds, each side as its own command from a cold start.

APEBench pins an older exponax, so it needs an environment of its own: `--apebench PYTHON`. Its full 10,000 steps take
an hour for both sides, so each runs twice, briefly, and the line through the two times is extended.
"""

import os
import subprocess
import sys
import time

import pytest

NETWORKS = {
    "conv": "Conv;34;10;relu",
    "res": "Res;26;8;relu",
    "unet": "UNet;12;2;relu",
    "dil": "Dil;2;32;2;relu",
    "fno": "FNO;12;18;4;gelu",
}
SHORT, LONG, FULL = 100, 700, 10_000
SCENARIO = """
import sys, apebench
steps = int(sys.argv[2])
scenario = apebench.scenarios.difficulty.Burgers(optim_config=f"adam;{steps};warmup_cosine;0.0;1e-3;{steps // 5}")
scenario(task_config="predict", network_config=sys.argv[1], train_config="one", num_seeds=3)
"""


def seconds(command, folder):
    folder.mkdir()
    environment, began = os.environ | {"BENCH_CACHE": str(folder / "cache")}, time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


@pytest.mark.parametrize("name", NETWORKS)
def test_scenario(name, request, tmp_path, remark):
    if not (python := request.config.getoption("--apebench")):
        pytest.skip("needs --apebench PYTHON")
    # A full run gives each seed a worker, which the short one would not find worth starting.
    ours = f"-m bench run --suite apebench --pde apebench-burgers --model apebench-{name} --seeds 3 --jobs 3 --steps"
    commands = {"ours": [sys.executable, *ours.split()], "APEBench": [python, "-c", SCENARIO, NETWORKS[name]]}
    whole, parts = {}, []
    for side, command in commands.items():
        short, long = (seconds([*command, str(steps)], tmp_path / f"{side}-{steps}") for steps in (SHORT, LONG))
        whole[side] = short + (long - short) / (LONG - SHORT) * (FULL - SHORT)
        parts += [f"{side} {short:.1f} s and {long:.1f} s, so {whole[side]:.0f} s"]
    remark(f"apebench-{name:5} {whole['APEBench'] / whole['ours']:.2f}x  {'; '.join(parts)}")
