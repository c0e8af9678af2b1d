import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.experiment import fitting
from bench.training.loop import History

ROOT = Path(__file__).parents[2]
ROW = "long-horizon/burgers/fno/0"
CHECK = "check --baseline base.json --results results"


@pytest.fixture
def gate(cli):
    """Stored results and their baseline. gate(change) edits the baseline's rows and checks again."""
    cli("run --scale smoke --jobs 1 --pde burgers --model fno --model persistence")
    assert cli(CHECK, "--update").code == 0

    def check(change=lambda rows: None):
        baseline = json.loads(Path("base.json").read_text())
        change(baseline["rows"])
        Path("base.json").write_text(json.dumps(baseline))
        return cli(CHECK, "--markdown summary.md")

    return check


def scale(factor):
    return lambda rows: rows[ROW]["values"].update(mae=rows[ROW]["values"]["mae"] * factor)


@pytest.mark.parametrize(("factor", "code"), [(1, 0), (1.00001, 0), (1.25, 1), (0.8, 1)])
def test_drift_fails_in_either_direction_and_says_how_far(gate, factor, code):
    reply = gate(scale(factor))
    assert reply.code == code
    for text in (reply.out, Path("summary.md").read_text()):
        assert all(words in text for words in ([ROW, "mae", f"{1 / factor - 1:+.2%}", "±"] if code else ["Passed"]))


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda rows: rows[ROW].update(setting="other"), "not comparable"),
        (lambda rows: rows.update({"long-horizon/ks/fno/0": rows[ROW]}), "missing"),
        (lambda rows: rows.pop(ROW), "new"),
        (lambda rows: rows[ROW]["values"].update(mae="NaN"), "drift"),
        (lambda rows: rows[ROW]["values"].update(mae="Infinity"), "drift"),
    ],
)
def test_what_cannot_be_compared_does_not_pass(gate, change, verdict):
    reply = gate(change)
    assert reply.code == 1
    assert verdict in reply.out


@pytest.mark.parametrize("verdict", ["missing", "failed", "not finite"])
def test_a_missing_failed_or_nan_result_fails_and_cannot_become_the_baseline(cli, gate, verdict):
    path = next(Path("results").glob("runs/*.json"))
    record, before = json.loads(path.read_text()), Path("base.json").read_text()
    path.unlink()
    if verdict == "failed":
        path.with_suffix(".failed.json").write_text(json.dumps(record | {"status": "failed", "error": "a|b"}))
    if verdict == "not finite":
        path.write_text(json.dumps(record | {"one_step": record["one_step"] | {"mae": "NaN"}}))
    assert cli(CHECK, "--update").code == 1
    assert Path("base.json").read_text() == before
    reply = gate()
    assert (reply.code, verdict in reply.out) == (1, True)
    assert "a|b" not in Path("summary.md").read_text()


def test_a_baseline_as_windows_saves_it_reads_the_same(cli, gate):
    text = Path("base.json").read_text().replace("burgers/fno", "Burgers/FNO")
    Path("base.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli(CHECK).code == 0
    Path("base.json").write_text(text.replace('"tolerance"', '"tolerence"'))
    assert cli(CHECK).refused("'tolerence'", "did you mean 'tolerance'")
    Path("base.json").write_text(text[:50])
    assert cli(CHECK, "--update").refused("not JSON")
    assert cli("check --baseline absent.json").refused("absent.json", "--update")


def test_the_gate_trains_afresh_whatever_the_cache_holds(cli, monkeypatch):
    Path("own.toml").write_text('scale = "smoke"\npdes = ["burgers"]\nmodels = ["fno"]')
    cli("run --suite own.toml")
    assert cli("check --baseline base.json --suite own.toml --update").code == 0
    assert cli("check --baseline base.json").code == 0
    monkeypatch.setattr(fitting, "train", lambda *_: History())
    assert cli("check --baseline base.json").code == 1


NET = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, channels):
        super().__init__(nn.Conv1d(channels, 8, 1), nn.GELU(), nn.Conv1d(8, channels, 1))
"""


@pytest.mark.parametrize("released", [False, True])
def test_after_an_edit_to_a_users_model_its_numbers_are_compared(cli, released):
    Path("net.py").write_text(NET)
    Path("own.toml").write_text('scale = "smoke"\npdes = ["burgers"]\nmodels = ["net.py:Net"]')
    assert cli("check --baseline base.json --suite own.toml --update").code == 0
    if released:
        Path("base.json").write_text(re.sub(r'"protocol": "\w+",', "", Path("base.json").read_text()))
    Path("layers.py").write_text("from torch.nn import GELU as Activation")
    refactored = (
        NET.replace("nn.GELU", "Activation").replace("channels):", "channels, width=8):").replace(" 8,", " width,")
    )
    Path("net.py").write_text(f"from layers import Activation  # moved\n{refactored}")
    assert cli("check --baseline base.json").code == 0
    Path("layers.py").write_text("from torch.nn import Tanh as Activation")
    reply = cli("check --baseline base.json")
    assert (reply.code, "drift" in reply.out) == (1, True)
    Path("own.toml").write_text(Path("own.toml").read_text() + "\nset.steps = 3")
    assert ("drift" if released else "not comparable") in cli("check --baseline base.json").out


def test_models_whose_names_differ_only_in_case_are_both_checked(cli):
    Path("net.py").write_text(NET.replace("class Net", "class FNO"))
    cli("run --scale smoke --jobs 1 --pde burgers --model fno --model net.py:FNO")
    assert "2 runs" in cli(CHECK, "--update").out
    assert "Passed: no drift in 2 runs" in cli(CHECK).out


@pytest.mark.parametrize("target", ["base.json", "link.md", "net.py", "results/studies/new.json", "results"])
def test_the_summary_is_never_written_into_an_input(cli, gate, target):
    Path("link.md").hardlink_to("base.json")
    Path("net.py").write_text(NET)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert cli(CHECK, "--markdown", target).refused("--markdown")
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "text",
    [
        lambda: "[" * 60_000,
        lambda: "[" * 200 + "]" * 200,
        lambda: " " * (17 << 20),
        lambda: "[" + "0," * 1_000_000 + "0]",
        lambda: json.dumps({"x" * 100_000: 1}),
        lambda: json.dumps({"rows": dict.fromkeys(range(2000), 1)}),
        lambda: json.dumps({"suite": "ci", "scale": "smoke", "rows": {"x" * 100_000: {"y" * 100_000: 1}}}),
    ],
)
def test_an_absurd_baseline_is_refused_in_a_short_line(cli, text):
    Path("base.json").write_text(text())
    assert (reply := cli(CHECK)).refused("base.json")
    assert len(reply.err) < 300


FAULTS = {
    "viscosity": ("datasets/burgers.py", "-self.nu * grid.k2", "-1.1 * self.nu * grid.k2", "burgers-weak/persistence"),
    "targets": (
        "core/objectives.py",
        "self.frames[:, self.unroll + 1]",
        "self.frames[:, self.unroll]",
        "/fno-residual/",
    ),
    "flow loss": ("models/afno/model.py", "if flow and self.options.euler", "if False", "/afno/"),
    "learning rate": ("training/trainer.py", "steps - warmup))) / 2", "steps - warmup))) / 4", "/fno/"),
    "normalisation": ("evaluation/metrics.py", "highest.amax(2) - lowest.amin(2)", "size.sqrt()", "nrmse"),
}


def check_a_copy(folder, environment=(), arguments=()):
    """`bench check` against the committed baseline, with the code in `folder`."""
    command = [sys.executable, "-m", "bench", "check", "--baseline", str(ROOT / "results/baseline.json"), *arguments]
    environment = os.environ | {"PYTHONPATH": str(folder)} | dict(environment)
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_catches_a_planted_fault(fault, tmp_path):
    file, right, wrong, where = FAULTS[fault]
    for source, target in (("bench", "bench"), ("models", "bench/models"), ("datasets", "bench/datasets")):
        shutil.copytree(ROOT / source, tmp_path / target)
    path = tmp_path / "bench" / file
    assert path.read_text().count(right) == 1
    path.write_text(path.read_text().replace(right, wrong))
    done = check_a_copy(tmp_path)
    assert done.returncode == 1
    assert any(where in line and "drift" in line for line in done.stdout.splitlines()), done.stdout


INSTRUCTIONS = {
    "native": {},
    "avx2": {"ATEN_CPU_CAPABILITY": "avx2"},
    "scalar": {"ATEN_CPU_CAPABILITY": "default"},
    "avx2 throughout": {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"},
    "sse throughout": {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41", "MKL_CBWR": "COMPATIBLE"},
}


@pytest.mark.slow
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("instructions", INSTRUCTIONS)
def test_other_threads_and_instruction_sets_raise_no_alarm(instructions, threads, tmp_path):
    done = check_a_copy(tmp_path, INSTRUCTIONS[instructions], ["--threads", threads])
    assert done.returncode == 0, done.stdout
