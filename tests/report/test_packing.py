import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from constructed import Behaviour, case, construct

from bench.report.figures.samples import Samples
from bench.report.scope import View
from bench.store.results import Results

RUN = "run --scale smoke --jobs 1 --pde burgers --pde ns --set rollout=20 --model fno"


def samples(folder):
    return [Samples.of(contest) for contest in View(Results([Path(folder)]), ["long-horizon"]).scored]


def test_a_packed_folder_gives_the_same_tables_with_every_gap(cli):
    gaps = {"fno": Behaviour(failed=(1,)), "uno": Behaviour(missing=(2,)), "wno": Behaviour(diverges=9)}
    construct(Path("results"), {"afno": Behaviour(1.2345e-3, noise=0.3)} | gaps, [case("ks")], seeds=3)
    assert cli("pack --out small").code == 0
    for table in ("1", "long-horizon"):
        whole, small = (cli("table --table", table, "--results", folder).out for folder in ("results", "small"))
        assert small.replace(" --results small", "") == whole
    for folder in ("results", "small"):
        cli("table --table long-horizon --out", f"{folder}.csv", "--results", folder)
    pd.testing.assert_frame_equal(*(pd.read_csv(f"{folder}.csv") for folder in ("results", "small")), rtol=1e-4)


def test_pictures_survive_packing_and_a_later_run(cli):
    assert cli(RUN, "--model persistence").code == cli("pack --out small").code == 0
    assert cli(RUN, "--model afno --results small").code == 0
    for whole, small in zip(samples("results"), samples("small"), strict=True):
        kept = np.isin(whole.steps, small.steps)
        assert kept[[0, -1]].all() and set(small.errors) == {"fno", "afno", "persistence"}
        np.testing.assert_array_equal(small.truth, whole.truth[kept])
        np.testing.assert_allclose(small.errors["fno"], whole.errors["fno"][kept], rtol=1 / 32)
    assert len(small.steps) == 6


def test_a_packed_run_is_not_repeated_and_an_archive_that_was_cut_short_is_named(cli):
    assert cli(RUN).code == cli("pack --out small").code == cli(RUN, "--results small").code == 0
    assert not Path("small/runs").exists()
    (archive,) = Path("small").glob("*.tar.xz")
    whole = archive.read_bytes()
    for end in np.linspace(1, len(whole) - 1, 40).astype(int):
        archive.write_bytes(whole[:end])
        assert cli("table --results small").refused(archive.name, "cannot be unpacked")


def test_it_never_overwrites(cli):
    construct(Path("results"), {"afno": Behaviour()})
    before = {path: path.read_bytes() for path in Path("results").rglob("*.*")}
    assert cli("pack --out results").refused("not empty")
    assert {path: path.read_bytes() for path in Path("results").rglob("*.*")} == before


def test_the_whole_results_win_wherever_a_packed_copy_meets_them(cli):
    construct(Path("results"), {"afno": Behaviour(0.1)})
    assert cli("pack --out small").code == 0

    def first_error(*folders):
        return Results(list(map(Path, folders))).studies()[0].cells["burgers", "afno"].curve("rel_l2")[0, 0]

    assert first_error("small") != 0.1 == first_error("small", "results")
    shutil.copytree("small", "results", dirs_exist_ok=True)
    assert first_error("results") == 0.1


def test_it_names_what_it_leaves_out_and_keeps_values_beyond_float32(cli):
    construct(Path("results"), {"afno": Behaviour()}, scale="paper")
    construct(Path("results"), {"afno": Behaviour(1e-60)})
    assert "scale paper" in cli("pack --out small").err
    assert "1.00E-60" in cli("table --table long-horizon --results small").out
