from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from constructed import Behaviour, construct

import bench

RESULTS = Path("results")
NOISY = {"afno": Behaviour(1e-3, noise=0.1), "fno": Behaviour(4e-3, noise=0.1), "uno": Behaviour(1e-3, noise=0.1)}


def test_it_gives_the_ratio_of_the_tables_errors_on_each_problem_and_over_all(cli):
    construct(RESULTS, NOISY, ["burgers", "ks"], seeds=3)
    reply = cli("compare afno fno --out c.csv")
    found, means = (
        pd.read_csv("c.csv").set_index("pde"),
        bench.table().pivot(index="pde", columns="model", values="rel_l2"),
    )
    assert list(found.columns[:4]) == ["ratio", "ratio_ci_low", "ratio_ci_high", "p"]
    assert found.ratio.tolist() == pytest.approx([*(ratios := means.afno / means.fno), np.sqrt(ratios.prod())])
    assert ((found.ratio_ci_low < 0.25) & (found.ratio_ci_high > 0.25) & (found.p < 0.001)).all()
    assert reply.out.endswith("so AFNO is better.\n")
    assert bench.compare("fno", "afno").attrs["sentence"].endswith("so FNO is worse.")
    assert cli("compare afno uno").out.endswith("cannot tell them apart.\n")


def test_a_filter_changes_no_p_value(cli):
    construct(RESULTS, NOISY, ["burgers", "ks"], seeds=3)
    assert bench.compare("afno", "uno", pdes="ks").p[0] == bench.compare("afno", "uno").p[1]


def test_the_test_sets_sampling_counts_where_it_was_stored(cli):
    def by_trajectory(errors):
        return {"trajectory_steps": np.array([1, 20]), "trajectory_rel_l2": np.outer(errors, [1, 1])}

    def p(folder, first, second):
        models = {
            "afno": Behaviour(1e-3, noise=0.01, arrays=first),
            "fno": Behaviour(1.3e-3, noise=0.01, arrays=second),
        }
        construct(Path(folder), models, seeds=3)
        return bench.compare("afno", "fno", results=folder).p[0]

    hard = by_trajectory([1, 1, 1, 9])
    assert p("released", {}, {}) == pytest.approx(p("paired", hard, hard)) and p("released", {}, {}) < 0.01
    assert p("lucky", by_trajectory([1, 1, 1, 1]), hard) > 0.3


def test_one_seed_and_divergence_are_said_plainly(cli, typeset):
    construct(RESULTS, NOISY, ["burgers", "ks"], special={("ks", "afno"): Behaviour(diverges=3)})
    reply = cli("compare afno fno --out c.tex")
    assert "one seed of AFNO and FNO cannot show" in reply.out and "AFNO diverged on KS" in reply.out
    found = bench.compare("afno", "fno")
    assert found.p.isna().all() and found.ratio[1] == np.inf and typeset([Path("c.tex").absolute()]).exists()


def test_bad_input_is_refused_in_one_line(cli):
    construct(RESULTS, NOISY | {"wno": Behaviour(failed=(0,))})
    assert cli("compare afno fnoo").refused("did you mean 'fno'")
    assert cli("compare afno afno").refused("two different")
    assert cli("compare afno wno").refused("no problem")
    assert cli("compare afno fno --metric correlation").refused("not an error")
    assert cli("compare afno fno --out c.pdf").refused(".tex")


def test_results_are_one_tidy_frame(cli):
    construct(RESULTS, NOISY, ["burgers", "ks"], seeds=2)
    frame = bench.load_results()
    assert len(frame) == 2 * 3 * 2 * 100 and not frame.duplicated(["pde", "model", "seed", "step"]).any()
    means = frame.query("step == rank_step").groupby(["pde", "model"]).rel_l2.mean()
    assert means.to_dict() == pytest.approx(bench.table().set_index(["pde", "model"]).rel_l2.to_dict())
    assert set(bench.load_results(models="fno", pdes=["ks"]).model) == {"fno"}
