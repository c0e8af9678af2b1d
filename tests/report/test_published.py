"""The committed tables and the shipped scores are those of the committed results, and can be recomputed."""

import shlex
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from constructed import Behaviour, case, construct

import bench
from bench.paper.outline import outline_of
from bench.report import published
from bench.report.tables import markdown
from bench.store import archive
from bench.store.results import Results

ROOT = Path(__file__).parents[2]
FOLDERS = sorted((ROOT / "results/published").iterdir())


@pytest.mark.parametrize("name", [folder.name for folder in FOLDERS])
def test_the_committed_tables_follow_from_the_committed_results(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    outline = outline_of(Results([Path("results/published", name)]))
    tables = {
        table.stem: markdown.render(table) for table in filter(None, map(outline.find_if_it_fits, outline.tables))
    }
    committed = {path.stem: path.read_text("utf-8") for path in Path("reports/published", name).glob("*.md")}
    assert tables | {"verdicts": ""} == committed | {"verdicts": ""}


def test_the_committed_verdicts_follow_from_them_too(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = "quick", "ladder", "weak", "paper", "leaderboard", "modern"
    results = Results([Path("results/published", name) for name in names])
    table = outline_of(results, quoting=True).require("verdicts")
    assert markdown.render(table) == Path("reports/published/verdicts.md").read_text("utf-8")


def test_the_shipped_scores_are_the_committed_ones_in_under_5_mb():
    with tarfile.open(published.ARCHIVE) as tar:
        shipped = {
            Path(one.name).name: tar.extractfile(one).read().strip() for one in tar if one.name.endswith(".json")
        }
    places = [*FOLDERS, *(archive.unpacked(path) for folder in FOLDERS for path in folder.glob("*.tar.xz"))]
    committed = {path.name: path for place in places for path in place.glob("*/*.json")}
    assert shipped == {name: path.read_bytes().strip() for name, path in committed.items()}, "run `make ship`"
    assert published.ARCHIVE.stat().st_size < 5e6


def test_a_published_number_is_recomputed_by_its_command_in_an_empty_folder(cli):
    (row,) = bench.table(results=ROOT / "results/published/quick", models="persistence", pdes="allen-cahn").itertuples()
    assert cli(shlex.split(row.command)[1:], "--jobs 1").code == 0
    assert bench.table().rel_l2.tolist() == pytest.approx([row.rel_l2], rel=1e-5)
    joined = bench.table(published=True).set_index("model")
    assert set(joined.pde) == {"allen-cahn"} and joined.seeds.fno == 3


@pytest.fixture
def shipped(cli, monkeypatch, tmp_path):
    construct(
        Path("theirs"), {"fno": Behaviour(2e-3, noise=0.1), "uno": Behaviour(noise=0.1)}, ["burgers", "ks"], seeds=3
    )
    construct(Path("modern"), {"wno": Behaviour()}, ["burgers"], overrides={"recipe": "modern"})
    monkeypatch.setattr(published, "ARCHIVE", tmp_path / "published.tar.xz")
    archive.write(published.ARCHIVE, published.contents([Path("theirs"), Path("modern")]))


def test_they_join_a_users_results_of_the_same_protocol_with_every_digit(cli, shipped):
    construct(Path("results"), {"mine": Behaviour(1e-4, noise=0.1)}, ["burgers", "ks"], seeds=3)
    assert "FNO" not in cli("table").out
    for name in ("1", "summary"):
        theirs = bench.table(name, results="theirs")
        pd.testing.assert_frame_equal(bench.table(name, published=True, models=["fno", "uno"]), theirs)
    assert cli("compare mine fno --published").out.endswith("so MINE is better.\n")
    assert len(bench.figure(metric="mse", published=True).axes[0].lines) == 3


def test_alone_they_show_the_newest_protocol(cli, shipped):
    assert bench.table(published=True).model.tolist() == ["wno"] and not Path("results").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale": "smoke"}, ["scale smoke", "scale quick"]),
        ({"overrides": {"steps": 9}}, ["steps=9"]),
        ({"cases": [case("burgers", 50).replace(identity="other")]}, ["test steps is 50 here and 100 there"]),
        ({"cases": ["kdv"]}, ["none of your problems"]),
        ({"study": "cost"}, ["no scores are published for cost"]),
    ],
)
def test_another_protocol_is_never_mixed_in_and_the_message_says_what_differs(cli, shipped, options, words):
    construct(Path("results"), {"mine": Behaviour()}, **options)
    assert cli("table --published").refused(*words)


def test_a_problem_that_differs_is_left_out_alone(cli, shipped):
    construct(Path("results"), {"mine": Behaviour()}, ["burgers", case("ks", 50).replace(identity="other")])
    assert "left out on ks" in cli("table --published --out t.csv").err
    assert pd.read_csv("t.csv").query("model == 'fno'").status.tolist() == ["done", "missing"]
