import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest

import bench
from bench.store.folder import Store
from bench.system.files import sha256

rescore = runpy.run_path(str(Path(__file__).parents[2] / "submissions/rescore.py"))["rescore"]
HERE, PUBLISHED = Path(), Path("published")


def test_a_submission_joins_and_only_its_true_scores_pass(cli):
    assert cli("run --scale smoke --jobs 1 --pde burgers --model persistence --results published/smoke").code == 0
    assert cli("data generate --scale smoke --pde burgers --out test.h5").code == 0
    with h5py.File("test.h5") as file:
        np.save("mine.npy", 0.75 * file["u"][:, 1:])
    head = 'name = "mine"\nmethod = ""\nresults = "smoke"\nstudy = "long-horizon"\n'
    Path("mine.toml").write_text(f'{head}predictions.burgers = {{url="mine.npy", sha256="{sha256(Path("mine.npy"))}"}}')
    assert "mine on burgers" in rescore(HERE, PUBLISHED, write=False)[0]
    assert rescore(HERE, PUBLISHED, write=True) == rescore(HERE, PUBLISHED, write=False) == []
    assert bench.table(results="published/smoke", models="mine").rel_l2[0] == pytest.approx(0.25)

    store = Store(PUBLISHED / "smoke")
    (key,) = {run.key for manifest in store.manifests() for run in manifest.planned if run.model == "mine"}
    store.save(store.result(key), store.arrays(key) | {"curves": store.curves(key) * 0.99}, packed=True)
    assert "not those of its predictions" in rescore(HERE, PUBLISHED, write=False)[0]

    np.save("mine.npy", np.load("mine.npy") * 1.1)
    with pytest.raises(bench.UsageError, match="SHA-256"):
        rescore(HERE, PUBLISHED, write=False)
    Path("mine.toml").unlink()
    assert rescore(HERE, PUBLISHED, write=False) == ["no submission gives the row of mine on burgers"]
