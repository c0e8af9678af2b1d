"""Users' models and PDEs, and the examples in the docs, run from the docs' own text."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from own_data import cells, waves

import bench
from bench.core.registry import MODELS, PDES
from bench.store.results import Results

DOCS = Path(__file__).parents[2] / "docs"
RUN = "run --scale smoke --jobs 1"
SCALED = """
import torch
from {helper} import FACTOR

class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))

    def forward(self, u):
        return FACTOR * u + 0 * self.unused
"""


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def save_files(page):
    """A block that starts with a file's name is that file."""
    files = {text.split()[1]: text for language, text in blocks(page) if language != "sh"}
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    return files


def follow(page, cli):
    files = save_files(page)
    for line in (line for language, text in blocks(page) if language == "sh" for line in text.splitlines()):
        program, *words = shlex.split(line)
        if program == "python":
            runpy.run_path(words[0])
        else:
            small = {"run": "--scale smoke --jobs 1", "data": "--scale smoke"}.get(words[0], "")
            assert (reply := cli(words, small)).code == 0, (line, reply.err)
    return files


def test_the_page_on_extending(cli):
    files = follow("extending.md", cli)
    assert len(files["my_model.py"].splitlines()) < 20
    assert cells()["burgers", "Flow"].curve("spread_skill")[0, 0] > 0  # its members differ
    assert len(files["my_pde.py"].splitlines()) < 30
    assert np.load("between.npy").shape == (1, 2, 1, 512)
    assert cells()["burgers", "decay"].curve("rel_l2")[0] == pytest.approx(pd.read_csv("errors.csv").rel_l2)


def test_the_walk_through(cli):
    follow("walkthrough.md", cli)
    comparison = pd.read_csv("comparison.csv").set_index("pde")
    assert comparison.ratio["all"] == pytest.approx(np.sqrt(comparison.ratio.burgers * comparison.ratio.ks), 1e-4)
    assert 0 < comparison.p["all"] <= 1 and "Mine" in Path("summary.tex").read_text()
    assert cells()["ks", "Mine"].results[2].settings["training"]["output"] == "increment"


def test_a_module_that_cannot_take_the_inputs_is_named(cli):
    Path("net.py").write_text(SCALED.format(helper="factors"))
    Path("factors.py").write_text("FACTOR = 1")
    assert "was not given" in cli(RUN, "--pde burgers-forced --model net.py:Scaled").err


def test_the_page_on_data(cli):
    follow("data.md", cli)
    # A sine that has moved by the angle a is 2 sin(a / 2) away from where it was.
    assert cells()["waves", "persistence"].curve("rel_l2")[0, 0] == pytest.approx(2 * np.sin(0.02 * np.pi), 1e-5)


def test_the_documented_pde_follows_its_equation(cli):
    save_files("extending.md")
    grown = bench.solve("my_pde.py:Fisher", torch.full((1, 1, 16), 0.1, dtype=torch.float64), 50)[0, -1]
    assert grown.numpy() == pytest.approx(1 / (1 + 9 * np.exp(-2 * 0.5)))


def test_plugins_and_data_on_dask_workers_give_the_same_numbers(cli, tmp_path, monkeypatch):
    save_files("extending.md")
    np.save("a.npy", waves())
    Path("lab").mkdir()
    Path("lab/__init__.py").write_text("FACTOR = 0.5")
    Path("lab/nets.py").write_text(SCALED.format(helper="."))
    monkeypatch.syspath_prepend(tmp_path)
    request = "--pde my_pde.py:Fisher --data a.npy --axes ntx --model my_model.py:Stencil --model lab.nets:Scaled"
    curves = []
    for jobs in (2, 1):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / f"cache{jobs}"))
        assert cli(f"run --scale smoke --jobs {jobs} --results r{jobs}", request).code == 0
        study = Results([Path(f"r{jobs}")]).study("long-horizon")
        curves.append({place: cell.curve("rmse").tolist() for place, cell in study.cells.items()})
    assert len(curves[0]) == 4
    assert curves[0] == curves[1]


def test_editing_a_model_or_its_helper_invalidates_its_runs(cli):
    Path("net.py").write_text(SCALED.format(helper="factors"))
    errors = []
    for factor, stored in (("1", 0), ("1", 1), ("0.5", 0)):
        Path("factors.py").write_text(f"FACTOR = {factor}")
        assert f"{stored} stored" in cli(RUN, "--pde burgers --model net.py:Scaled").err
        errors.append(cells()["burgers", "Scaled"].curve("rel_l2")[0, 0])
    assert errors[0] == errors[1] < 0.1 < errors[2]
    Path("net.py").write_text(SCALED.format(helper="factors").replace("FACTOR * u", "2 * FACTOR * u"))
    assert cli(RUN, "--pde burgers --model net.py:Scaled").code == 0
    assert cells()["burgers", "Scaled"].curve("rel_l2")[0, 0] == pytest.approx(errors[0])


def test_editing_a_pde_invalidates_its_data(cli):
    text, errors = save_files("extending.md")["my_pde.py"], []
    for start in ("0.3", "0.6"):
        Path("my_pde.py").write_text(text.replace("0.3 +", f"{start} +"), encoding="utf-8")
        assert "0 stored" in cli(RUN, "--pde my_pde.py:Fisher --model persistence").err
        errors.append(cells()["fisher", "persistence"].curve("rel_l2")[0, 0])
    assert errors[0] > 1.5 * errors[1]


def test_weights_outlive_an_edit_to_their_pde(cli):
    text = save_files("extending.md")["my_pde.py"]
    assert cli(RUN, "--pde my_pde.py:Fisher --model pino").code == 0
    Path("my_pde.py").write_text(f"{text}# a comment", encoding="utf-8")
    assert bench.load_model("pino").rollout(torch.full((1, 1, 32), 0.3), 2).isfinite().all()


def test_two_models_keep_their_own_helpers_of_one_name(cli):
    for folder, factor in (("one", 2), ("two", 3)):
        Path(folder).mkdir()
        Path(folder, "net.py").write_text(SCALED.format(helper="shared"))
        Path(folder, "shared.py").write_text(f"FACTOR = {factor}")
        model = bench.build_model(f"{folder}/net.py:Scaled", channels=1, grid=(8,))
        assert model.rollout(torch.ones(1, 1, 8), 1).mean() == factor


def test_entry_points(cli, tmp_path, monkeypatch):
    save_files("extending.md")
    info = Path("lab-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[bench.models]\nconv = my_model:Stencil\n[bench.datasets]\nkpp = my_pde:Fisher"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for registry in (MODELS, PDES):
        monkeypatch.setitem(vars(registry), "_installed", type(registry)._installed.func(registry))
    assert cli(RUN, "--pde kpp --model CONV").code == 0
    assert bench.load_model("conv").problem.equation.name == "kpp"


@pytest.mark.parametrize(
    ("text", "reference", "cause"),
    [
        ("", "absent.py:Net", "cannot load"),
        ("def broken(:", "net.py:Net", "SyntaxError"),
        ("class Network: ...", "net.py", "net.py:Name"),
        ("class Network: ...", "net.py:Netwrk", "Network"),
        ("class Network: ...", "net.py:Network", "not a model"),
        ("import torch\nclass Net(torch.nn.Module): name = 'fno'", "net.py:Net", "built-in"),
        (
            "import torch\nclass Net(torch.nn.Module):\n def __init__(self, depth): ...",
            "net.py:Net",
            "depth is missing",
        ),
    ],
)
def test_a_bad_model_is_refused(cli, text, reference, cause):
    Path("net.py").write_text(text)
    assert cli(RUN, "--pde burgers --model", reference).refused(cause)


def test_old_weights_meet_edited_code_only_on_request(cli):
    source = SCALED.replace("from {helper} import FACTOR", "FACTOR = 0.5")
    Path("edited.py").write_text(source)
    np.save("a.npy", waves())
    assert cli(RUN, "--data a.npy --axes ntx --model edited.py:Scaled").code == 0
    predict = "predict a.npy --axes ntx --steps 2 --model edited.py:Scaled"
    assert cli(predict).code == 0
    Path("edited.py").write_text(source.replace("0.5", "0.25"))
    assert (reply := cli(predict)).refused("has changed")
    assert cli(predict, ["--weights", reply.err.partition("--weights ")[2].strip()]).code == 0
