import numpy as np
import pytest
from constructed import Behaviour, construct, table_of
from scipy import stats

from bench.core.errors import UsageError
from bench.paper.outline import outline_of
from bench.report.figures import gallery

CASES = ["kdv", "swe", "acoustics", "ks"]
STILL = Behaviour(0.5, exponent=0)


def scores(results):
    return {(row["model"], row["kind"]): row for row in table_of(results, "leaderboard").records()}


def test_scores_are_geometric_means_relative_to_persistence(tmp_path):
    models = {"fno": Behaviour(0.05, 0), "uno": Behaviour(0.005, 0), "pino": Behaviour(0.05, 0), "persistence": STILL}
    special = {
        ("ks", "fno"): Behaviour(0.05 / 16, 0),
        ("ks", "uno"): Behaviour(diverges=3),
        ("ks", "pino"): Behaviour(skipped="it needs the equation"),
    }
    results = construct(tmp_path, models, CASES, special=special)
    found = {place: row["score"] for place, row in scores(results).items()}
    expected = {"fno": (0.05, 0.1), "uno": ((0.01**3 * 10) ** 0.25, 0.01), "pino": (np.nan, 0.1), "persistence": (1, 1)}
    pairs = {(name, kind): own[place] for name, own in expected.items() for place, kind in enumerate(["All", "Waves"])}
    assert found == pytest.approx(pairs, nan_ok=True)
    rows = table_of(results, "leaderboard").blocks[0].rows
    assert [(row.name.text, row.name.detail) for row in rows[:3]] == [
        ("FNO", ""),
        ("UNO", "diverged on 1"),
        ("PINO", "on 3 of 4"),
    ]
    assert [[entry.mark for entry in row.entries[:2]] for row in rows[:2]] == [["best", ""], ["", "best"]]
    (why,) = (note for note in table_of(results, "leaderboard").notes if "cannot run" in note)
    assert why == "PINO cannot run on KS: it needs the equation."


def test_the_interval_is_students_and_no_other_model_moves_it(tmp_path):
    models = {"fno": Behaviour(0.05, 0, noise=0.3), "persistence": STILL}
    results = construct(tmp_path / "alone", models, CASES, seeds=4)
    alone = scores(results)["fno", "All"]
    cells = results.study("long-horizon").cells
    logs = np.log([cells[case, "fno"].curve("rel_l2")[:, 19] / 0.5 for case in CASES]).mean(0)
    assert (alone["low"], alone["high"]) == pytest.approx(np.exp(stats.ttest_1samp(logs, 0).confidence_interval()))
    crowded = construct(tmp_path / "more", models | {"uno": Behaviour(1e-6, noise=2)}, CASES, seeds=4)
    np.testing.assert_equal(scores(crowded)["fno", "All"], alone)


def test_the_figure_draws_the_tables_scores(tmp_path):
    models = {"fno": Behaviour(0.05, 0, noise=0.3), "uno": Behaviour(0.005, 0), "persistence": STILL}
    results = construct(tmp_path, models, CASES, seeds=3, special={("ks", "uno"): Behaviour(diverges=3)})
    (ax,) = gallery.require(outline_of(results), "leaderboard").figure.axes
    drawn = [line.get_xdata() for line in ax.lines[1:]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["UNO", "FNO"]
    assert drawn[0] == pytest.approx([0.01, 0.01, 0.01, 10])
    fno = scores(results)["fno", "All"]
    assert [*drawn[4], *drawn[5]] == pytest.approx([fno["low"], fno["high"], fno["score"]])


def test_it_says_that_it_needs_persistence(tmp_path):
    with pytest.raises(UsageError, match="persistence, which has not run on kdv"):
        table_of(construct(tmp_path, {"fno": Behaviour()}, CASES), "leaderboard")
