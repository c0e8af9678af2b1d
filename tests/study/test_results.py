"""What tables are shown, when runs of many settings and machines meet."""

import json
import shutil
from pathlib import Path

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
    assert cli(results.command("long-horizon").replace("'", "").removeprefix("bench")).code == 0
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
    path.write_text(later := json.dumps({"version": 2}))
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
