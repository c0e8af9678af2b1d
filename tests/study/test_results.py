"""What tables are shown, when runs of many settings and machines meet."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.store.results import Results


def run(folder, **request):
    bench.run(**{"scale": "smoke", "pdes": "burgers", "models": "fno", "results": folder} | request)


def shown(*folders):
    study = Results(folders).study("long-horizon")
    return {place: list(cell.results) for place, cell in study.cells.items()}


def test_runs_of_one_setting_add_up_and_no_seed_is_dropped(tmp_path):
    run(tmp_path, seeds=2)
    run(tmp_path, pdes="ks", models="afno")
    run(tmp_path, seeds=1)
    assert shown(tmp_path) == {("burgers", "fno"): [0, 1], ("ks", "afno"): [0]}


def test_other_settings_are_kept_and_never_mixed_in(tmp_path, numbers):
    run(tmp_path, seeds=2)
    before = numbers(tmp_path)
    run(tmp_path, steps=12)
    assert before.items() < numbers(tmp_path).items()
    assert shown(tmp_path) == {("burgers", "fno"): [0]}
    assert Results([tmp_path]).left_out == ["scale smoke"]
    run(tmp_path)
    assert shown(tmp_path) == {("burgers", "fno"): [0, 1]}


def test_one_name_for_other_data_shows_only_the_newest(tmp_path):
    for nu, model in ((0.01, "fno"), (0.02, "afno")):
        (tmp_path / "own.toml").write_text(f'cases.mine = {{ pde = "burgers", train.nu = {nu} }}')
        run(tmp_path, suite=tmp_path / "own.toml", models=model)
    assert shown(tmp_path) == {("mine", "afno"): [0]}
    assert Results([tmp_path]).left_out == ["earlier runs of fno on mine"]


def test_folders_from_two_machines_merge_by_copying_or_side_by_side(tmp_path):
    run(tmp_path / "a", seeds=2)
    run(tmp_path / "b", models=["fno", "afno"])
    both = {("burgers", "fno"): [0, 1], ("burgers", "afno"): [0]}
    assert shown(tmp_path / "a", tmp_path / "b") == both
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    assert shown(tmp_path / "a") == both


def test_published_results_below_the_folder_stay_out(tmp_path):
    run(tmp_path / "published" / "quick", models="afno")
    run(tmp_path)
    assert shown(tmp_path) == {("burgers", "fno"): [0]}


def test_the_command_that_results_name_completes_them(cli):
    Path("own.toml").write_text('pdes = ["burgers"]\nmodels = ["fno", "afno"]')
    cli("run --suite own.toml --scale smoke --model fno --seeds 2 --set afno.weights=[1,1,1] --set fno.width=6")
    results = Results([Path("results")])
    assert not results.study("long-horizon").complete
    assert cli(shlex.split(results.command("long-horizon"))[1:]).code == 0
    assert Results([Path("results")]).study("long-horizon").complete


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_damaged_result_is_made_again(tmp_path, numbers, suffix):
    run(tmp_path)
    before, path = numbers(tmp_path), next(tmp_path.glob(f"runs/*.{suffix}"))
    path.write_bytes(path.read_bytes()[:100])
    assert shown(tmp_path) == {("burgers", "fno"): []}
    run(tmp_path)
    assert (shown(tmp_path), numbers(tmp_path)) == ({("burgers", "fno"): [0]}, before)


def test_a_result_from_a_later_release_is_refused_and_left_alone(tmp_path):
    run(tmp_path)
    path = next(tmp_path.glob("runs/*.json"))
    path.write_text(later := json.dumps({"version": 99}))
    with pytest.raises(bench.UsageError, match="upgrade"):
        run(tmp_path)
    assert path.read_text() == later


def test_rows_scored_by_an_older_evaluator_are_not_shown_beside_new_ones(tmp_path, monkeypatch):
    run(tmp_path, models=["fno", "persistence"])
    monkeypatch.setattr("bench.evaluation.evaluate.VERSION", 2)
    run(tmp_path)
    assert shown(tmp_path) == {("burgers", "fno"): [0]}


def test_a_hidden_file_left_by_copying_is_passed_over(tmp_path):
    run(tmp_path)
    (tmp_path / "studies" / "._long-horizon.json").write_bytes(b"\0\5")
    assert shown(tmp_path) == {("burgers", "fno"): [0]}


SCALED = """
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))

    def forward(self, u):
        return {factor} * u + 0 * self.unused
"""
RUN = "run --scale smoke --jobs 1"


def write_model(path, factor):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(SCALED.format(factor=factor))


def labels():
    return {model.name: model.label for model in Results([Path("results")]).study("long-horizon").models}


def forget_origins():
    """As the manifests of 0.2.0 were written."""
    for path in Path("results/studies").iterdir():
        manifest = json.loads(path.read_text())
        for entry in (*manifest["cases"], *manifest["models"], *manifest["planned"]):
            for key in ("origin", "version", "protocol"):
                entry.pop(key, None)
        path.write_text(json.dumps(manifest))


def test_a_tuned_model_stands_beside_the_baselines_and_its_plain_self(cli):
    cli(RUN, "--pde burgers --model persistence --model fno-residual")
    assert "fno width=6" in cli(RUN, "--pde burgers --model fno --set fno.width=6").out
    assert labels()["fno"] == "FNO (width=6)"
    assert bench.load_model("fno").options.width == 6
    cli(RUN, "--pde burgers --model fno")
    assert labels().keys() == {"persistence", "fno-residual", "fno", "fno[width=6]"}
    assert bench.load_model("fno").options.width != bench.load_model("fno[width=6]").options.width == 6
    assert Results([Path("results")]).left_out == []
    cli("table --out table.csv")
    table = pd.read_csv("table.csv", index_col="model").overrides.fillna("")
    assert (table["fno"], table["fno[width=6]"]) == ("", "fno.width=6")


@pytest.mark.parametrize("released", [False, True])
def test_data_files_and_model_files_of_one_name_are_told_apart(cli, released):
    frames = np.sin(2 * np.pi * (np.arange(16) / 16 - 0.02 * np.arange(12)[:, None] + np.arange(10)[:, None, None] / 9))
    for folder, power in (("one", 1), ("two", 3)):
        write_model(f"{folder}/net.py", power)
        np.save(f"{folder}/u.npy", frames**power)
        assert cli(RUN, f"--data {folder}/u.npy --axes ntx --model {folder}/net.py:Net").code == 0
    if released:
        forget_origins()
    assert shown(Path("results")) == {(f"u@{x}/u.npy", f"Net@{x}/net.py:Net"): [0] for x in ("one", "two")}
    assert bench.load_model("one/net.py:Net").problem.statistics.std[0] == pytest.approx(0.5**0.5, 1e-3)


def test_a_model_that_was_only_moved_keeps_its_row(cli):
    for folder, pde in (("here", "burgers"), ("there", "ks")):
        write_model(f"{folder}/net.py", 1)
        cli(RUN, f"--pde {pde} --model {folder}/net.py:Net")
    assert labels() == {"Net": "Net"}


@pytest.mark.parametrize("released", [False, True])
def test_rows_of_other_code_are_marked_or_named_as_left_out(cli, released):
    write_model("net.py", 1)
    cli(RUN, "--pde burgers --pde ks --model net.py:Net")
    if released:
        forget_origins()
    write_model("net.py", 0.5)
    cli(RUN, "--pde ks --model net.py:Net")
    (earlier,) = labels().keys() - {"Net"}
    assert "earlier code" in labels()[earlier]
    assert shown(Path("results")).keys() == {("ks", "Net"), ("burgers", earlier)}
    assert "earlier runs of Net on ks" in cli("table").err
    with pytest.raises(bench.UsageError, match="has changed"):
        bench.load_model("net.py:Net", "burgers")


def test_rollouts_from_a_later_frame_form_a_block_of_their_own(tmp_path):
    run(tmp_path)
    run(tmp_path, overrides={"fno.history": 2})
    assert shown(tmp_path).keys() == {("burgers", "fno"), ("burgers[start=1]", "fno[history=2]")}


def test_the_command_that_results_name_completes_a_users_model_too(cli):
    write_model("net.py", 1)
    Path("own.toml").write_text('pdes = ["burgers"]\nmodels = ["persistence"]')
    cli(RUN, "--suite own.toml --model net.py:Net --set Net.lr=0.01")
    for path in Path("results/runs").iterdir():
        path.unlink()
    assert cli(shlex.split(Results([Path("results")]).command("long-horizon"))[1:]).code == 0
    assert Results([Path("results")]).study("long-horizon").complete


@pytest.mark.parametrize("part", ["metrics", "summary", "one_step", "summary.frmse", "curves", "spectrum_truth"])
def test_a_result_that_lacks_a_part_is_named_as_damaged_and_made_again(cli, part):
    run(Path("results"))
    record, arrays = (next(Path("results").glob(f"runs/*.{suffix}")) for suffix in ("json", "npz"))
    values, (section, _, key) = json.loads(record.read_text()), part.rpartition(".")
    values.get(section, values).pop(key, None)
    record.write_text(json.dumps(values))
    np.savez(arrays, **{name: array for name, array in np.load(arrays).items() if name != part})
    (cause,) = Results([Path("results")]).study("long-horizon").cells["burgers", "fno"].failed.values()
    assert "damaged" in cause
    assert part in cause
    run(Path("results"))
    assert shown(Path("results")) == {("burgers", "fno"): [0]}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda manifest: json.dumps(manifest | {"models": []}),
        lambda manifest: json.dumps({key: value for key, value in manifest.items() if key != "suite_cases"}),
        lambda manifest: json.dumps(manifest | {"planned": [1] * 20_000}),
        lambda manifest: "[" * 5000,
        lambda manifest: "[]",
    ],
)
def test_a_manifest_that_is_not_whole_is_named_as_damaged(cli, spoil):
    run(Path("results"))
    path = next(Path("results/studies").iterdir())
    path.write_text(spoil(json.loads(path.read_text())))
    assert (reply := cli("table")).refused(path.name, "damaged")
    assert len(reply.err) < 300
