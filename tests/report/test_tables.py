import csv
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from constructed import HOSTILE, Behaviour, case, construct

from bench.report.paper import PAPER
from bench.report.tables import catalogue, formats, latex, markdown, spreadsheet, summaries

RESULTS = Path("results")
TRIO = {"afno": Behaviour(1e-3), "fno": Behaviour(2e-3), "solver": Behaviour(1e-8)}


def rows(results, name="1"):
    """The first block's rows by label."""
    return {row.name.text: row for row in catalogue.require(results, name).blocks[0].rows}


def frame(results, name="1", paper=False):
    return pd.read_csv(io.StringIO(spreadsheet.render(catalogue.require(results, name, paper))))


def test_table_1_goes_to_stdout_as_markdown(cli):
    construct(RESULTS, TRIO)
    reply = cli("table")
    assert reply.code == 0 and reply.err == ""
    assert re.search(
        r"\| AFNO +\| \*\*1\.00E-03\*\* .*\*\*2\.00E-02\*\* \| \*\*2\.10E-01\*\* \| +12\.3k \| +2M \| +60", reply.out
    )
    assert "Scale quick" in reply.out and "no difference is claimed to be significant" in reply.out


def test_the_solver_cannot_be_best_but_is_marked_for_beating_it(tmp_path):
    found = rows(construct(tmp_path, TRIO | {"persistence": Behaviour(0.1)}))
    marks = {name: row.entries[0].mark for name, row in found.items()}
    assert marks == {"AFNO": "best", "FNO": "", "SOLVER": "beats", "PERSISTENCE": ""}


def test_with_seeds_the_best_has_company_only_where_a_test_cannot_tell(tmp_path):
    models = {"afno": Behaviour(1e-3, noise=0.2), "fno": Behaviour(1e-3, noise=0.2), "uno": Behaviour(0.1, noise=0.2)}
    found = rows(construct(tmp_path, models, seeds=5))
    assert {found[name].entries[0].mark for name in ("AFNO", "FNO")} == {"best", "tied"}
    assert found["UNO"].entries[0].mark == "" and found["UNO"].entries[0].detail.startswith("×/÷1.")


def test_a_diverged_rollout_is_shown_with_its_share_and_is_never_best(tmp_path):
    results = construct(tmp_path, TRIO | {"afno": Behaviour(1e-9, diverges=15), "uno": Behaviour(0.1, diverges=50)})
    found = rows(results)
    final = found["AFNO"].entries[7]
    assert (final.text, final.detail) == ("diverged", "25%") and found["FNO"].entries[7].mark == "best"
    assert found["AFNO"].entries[0].mark == "best" and "UNO ‡" in found
    record = frame(results).set_index("model").loc["afno"]
    assert (record.frmse, record.diverged, record.status) == (float("inf"), 0.25, "diverged")
    assert [row.name.text for row in summaries.ranking(results).blocks[0].rows] == ["FNO", "AFNO", "UNO", "SOLVER"]


def test_gaps_are_named_and_so_is_the_command_that_fills_them(cli):
    gaps = {
        "fno": Behaviour(failed=(0, 1, 2)),
        "uno": Behaviour(missing=(0, 1, 2)),
        "pino": Behaviour(skipped="no equation"),
        "wno": Behaviour(failed=(1,)),
    }
    results = construct(RESULTS, TRIO | gaps, seeds=3)
    found = rows(results)
    assert [found[name].remark for name in ("FNO", "UNO", "PINO")] == [
        "failed: out of memory",
        "missing",
        "skipped: no equation",
    ]
    assert [found[name].name.detail for name in ("WNO", "AFNO", "SOLVER")] == ["2 of 3 seeds, 1 failed", "", ""]
    table = frame(results)
    assert table.status.tolist() == ["done", "failed", "missing", "skipped", "partial", "done"]
    assert table.seeds.tolist() == [3, 0, 0, 0, 2, 1]
    command = "bench run --suite long-horizon --scale quick --seeds 3"
    assert command in cli("table").out and command in cli("table --out t.tex").err


def test_csv_has_the_mean_and_its_interval_under_each_key(tmp_path):
    results = construct(tmp_path, {"fno": Behaviour(noise=0.5)}, seeds=3)
    table, seeds = frame(results), results.study("long-horizon").cells["burgers", "fno"].scalars("one_step", "mse")
    assert " ".join(table.columns[:11]) == "pde model rel_l2 rel_h1 mse rmse mae max_error nrmse frmse crmse"
    (record,) = table.itertuples()
    assert (record.pde, record.model, record.scale, record.parameters) == ("burgers", "fno", "quick", 12345)
    assert 0 < record.mse_ci_low < record.mse == pytest.approx(seeds.mean()) and record.mse < record.mse_ci_high


def test_the_long_horizon_csv_has_every_step(tmp_path):
    table = frame(construct(tmp_path, TRIO, [case("burgers", 600, 100), "ns"]), "long-horizon")
    curve = table.query("pde == 'burgers' and model == 'fno'")
    assert len(table) == 3 * 700 and curve.step.tolist() == list(range(1, 601))
    assert curve.rel_l2.tolist() == pytest.approx((2e-3 * curve.step).tolist())


def test_the_papers_figures_are_labelled_and_not_ranked(tmp_path):
    results = construct(tmp_path, TRIO)
    text = markdown.render(catalogue.require(results, "1", paper=True))
    assert re.search(r"AFNO \(paper\) +\| +2\.23E-04 ", text) and "**1.00E-03**" in text
    assert frame(results, paper=True).paper_rel_l2.tolist()[:2] == [2.23e-4, 1.13e-2]


def test_tables_3_and_6_split_the_sensitivity_study(crowded):
    assert PAPER.smaller.upper() not in rows(crowded, "3") and PAPER.weights[0].upper() not in rows(crowded, "6")
    assert [entry.text for entry in rows(crowded, "3")["AFNO"].entries[:3]] == ["0", "0.5", "0.1"]
    assert [entry.text for entry in rows(crowded, "6")["AFNO"].entries[:2]] == ["16", "4"]


def test_break_even_is_against_the_fastest_solver_that_is_as_accurate(tmp_path):
    def timed(error, seconds, **more):
        return Behaviour(error, 0, cost={"solve_seconds": seconds}, **more)

    ladder = {"solver": timed(1e-6, 9), "solver-2": timed(1e-3, 1.5), "solver-3": timed(0.5, 0.01)}
    models = {
        "afno": timed(1e-2, 0.5),
        "fno": timed(1e-2, 2),
        "uno": timed(1e-9, 0.1),
        "wno": timed(1, 0.001, diverges=9),
    }
    found = rows(construct(tmp_path, models | ladder, study="cost"), "7")
    shown = {name: [entry.text for entry in found[name.upper()].entries[-2:]] for name in models}
    # 100 s of data and training, and 1 s saved a solve.
    assert shown == {"afno": ["3", "100"], "fno": ["0.75", "never"], "uno": ["–", "–"], "wno": ["–", "never"]}


@pytest.mark.parametrize(("error", "persistence", "solves"), [(0.3, 0.4, "13"), (0.5, 0.4, "never"), (1.1, 2, "never")])
def test_a_model_that_is_no_better_than_doing_nothing_never_breaks_even(tmp_path, error, persistence, solves):
    solver = Behaviour(1e-6, 0, cost={"solve_seconds": 8.1})
    models = {"fno": Behaviour(error, 0), "persistence": Behaviour(persistence, 0), "solver": solver}
    assert rows(construct(tmp_path, models, study="cost"), "7")["FNO"].entries[-1].text == solves


def test_the_theory_table_recovers_the_growth_exponent_before_saturation(tmp_path):
    models = {"afno": Behaviour(1e-4, 1), "fno": Behaviour(1e-3, 2), "uno": Behaviour(0.9, 0)}
    table = summaries.measured_theory(construct(tmp_path, models))
    assert [row.entries[0].text for row in table.blocks[0].rows] == ["1.00", "2.00", "–"]


def test_the_scale_and_overrides_are_named_and_other_scales_are_kept_out(cli):
    construct(RESULTS, {"uno": Behaviour()})
    construct(RESULTS, TRIO, scale="smoke", overrides={"steps": 7})
    reply = cli("table --out t.tex")
    text = Path("t.tex").read_text()
    assert "Scale smoke, steps=7" in text and "mean nothing" in text and "UNO" not in text
    assert "scale quick" in reply.err


def test_folders_merge(cli):
    construct(Path("a"), {"uno": Behaviour()})
    construct(Path("b"), {"fno": Behaviour()}, ["burgers-weak"], "paper-regime")
    assert re.search(r"BURGERS .* UNO .*\n.* burgers-weak .* FNO ", cli("table --results a --results b").out)


def test_bad_input_is_refused_in_one_line(cli):
    assert cli("table").refused("no results", "bench run")
    assert cli("report").refused("no results", "bench run") and not Path("reports").exists()
    construct(RESULTS, TRIO, study="ablation")
    Path("file").touch()
    assert cli("table").refused("--table 4 or --table 5", "bench run --suite long-horizon")
    assert cli("table --table long-horizn").refused("did you mean 'long-horizon'")
    assert cli("table --table 8").refused("1, 2, 3")
    assert cli("table --table 5 --out t.pdf").refused(".tex, .csv, .md")
    assert cli("table --table 5 --out results").refused("is a folder")
    assert cli("table --table 5 --out file/t.tex").refused("cannot write")
    assert cli("report --out file/report").refused("cannot write")


def test_a_table_loads_neither_torch_nor_the_plotting_libraries(tmp_path):
    construct(tmp_path / "results", TRIO)
    script = (
        "import sys; from bench.cli.app import invoke; assert invoke(['table']) == 0;"
        "assert not {'torch', 'matplotlib', 'pandas', 'scipy'} & set(sys.modules);"
        "import bench.report.page; assert not {'torch', 'bench.core.registry'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_17_models_on_8_pdes_fit_the_page(crowded, typeset, tmp_path, columns):
    tables = [catalogue.require(crowded, name, paper=columns == "onecolumn") for name in catalogue.TABLES]
    tables += [summaries.ranking(crowded), summaries.measured_theory(crowded)]
    assert typeset([formats.write(table, tmp_path / f"{table.stem}.tex") for table in tables], columns).exists()


def test_a_block_taller_than_a_page_is_cut_and_keeps_every_row(typeset, tmp_path):
    results = construct(tmp_path, {f"m{number}": Behaviour() for number in range(150)}, [case("ks", 20)])
    path = formats.write(catalogue.require(results, "1"), tmp_path / "t.tex")
    assert re.findall(r"& M(\d+) &", path.read_text()) == [str(number) for number in range(150)]
    assert path.read_text().count("continued") == 2 and typeset([path]).exists()


@pytest.fixture
def hostile(tmp_path):
    return catalogue.require(construct(tmp_path, dict.fromkeys(HOSTILE, Behaviour()), HOSTILE[:2]), "1")


def test_names_stay_text_in_latex(hostile, typeset, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    pdf = typeset([formats.write(hostile, tmp_path / "t.tex")])
    text = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True, check=True).stdout
    assert latex.render(hostile).isascii()
    assert all(part in text for part in ["b & 50% <x>", "=1+1", "a|b", "ν", "[U+6A21]", r"\input{x} [y]"])


def test_names_stay_text_in_markdown(hostile):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse(markdown.render(hostile))
    texts = [token.children[0].content for token in tokens if token.children and len(token.children) == 1]
    assert set(HOSTILE) <= set(texts)


def test_names_stay_text_in_a_spreadsheet(hostile):
    records = list(csv.DictReader(io.StringIO(spreadsheet.render(hostile))))
    assert {record["model"] for record in records} == {name.replace("=", "'=") for name in HOSTILE}
    assert not any(field.startswith("=") for record in records for field in record.values())


def test_a_model_that_predicts_nothing_does_not_win_where_all_are_lost(tmp_path):
    table = summaries.ranking(construct(tmp_path, {"deeponet": Behaviour(1, 0), "fno": Behaviour(0.014)}))
    assert [row.name.text for row in table.blocks[0].rows] == ["FNO", "DEEPONET"]
    assert "step 21" in table.notes[0]


def test_the_projects_own_model_is_ranked_but_does_not_set_the_step(tmp_path):
    table = summaries.ranking(construct(tmp_path, {"fno": Behaviour(0.014), "afno-x": Behaviour(1e-6)}))
    assert [row.name.text for row in table.blocks[0].rows] == ["AFNO-X", "FNO"]
    assert "step 21" in table.notes[0] and "every model but AFNO-X" in table.notes[1]


def test_a_table_compiles_with_booktabs_alone(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    table = latex.render(catalogue.require(construct(tmp_path, TRIO), "1", paper=True))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stdout[-1000:]
