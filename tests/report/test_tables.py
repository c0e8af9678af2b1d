import csv
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from constructed import HOSTILE, Behaviour, case, construct, table_of

from bench.paper.outline import outline_of
from bench.paper.printed import PAPER
from bench.report.tables import formats, latex, markdown, spreadsheet

RESULTS = Path("results")
TRIO = {"afno": Behaviour(1e-3), "fno": Behaviour(2e-3), "solver": Behaviour(1e-8)}


def rows(results, name="1"):
    """The first block's rows by label."""
    return {row.name.text: row for row in table_of(results, name).blocks[0].rows}


def frame(results, name="1", paper=False):
    return pd.read_csv(io.StringIO(spreadsheet.render(table_of(results, name, paper))))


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
    marks = {name: row.entries[0].mark + row.entries[0].signs for name, row in found.items()}
    assert marks == {"AFNO": "best", "FNO": "", "SOLVER": "†", "PERSISTENCE": ""}


def test_with_seeds_the_best_has_company_only_where_a_test_cannot_tell(tmp_path):
    models = {"afno": Behaviour(1e-3, noise=0.2), "fno": Behaviour(1e-3, noise=0.2), "uno": Behaviour(0.1, noise=0.2)}
    found = rows(construct(tmp_path, models, seeds=5))
    assert {found[name].entries[0].mark + found[name].entries[0].signs for name in ("AFNO", "FNO")} == {"best", "*"}
    assert found["UNO"].entries[0].signs == "" and found["UNO"].entries[0].detail.startswith("×/÷1.")


def test_a_diverged_rollout_is_shown_with_its_share_and_is_never_best(tmp_path):
    results = construct(tmp_path, TRIO | {"afno": Behaviour(1e-9, diverges=15), "uno": Behaviour(0.1, diverges=50)})
    found = rows(results)
    final = found["AFNO"].entries[7]
    assert (final.text, final.detail) == ("diverged", "25%") and found["FNO"].entries[7].mark == "best"
    assert found["AFNO"].entries[0].mark == "best" and found["UNO"].name.signs == "‡"
    record = frame(results).set_index("model").loc["afno"]
    assert (record.frmse, record.diverged, record.status) == (float("inf"), 0.25, "diverged")
    assert [row.name.text for row in table_of(results, "ranking").blocks[0].rows] == ["FNO", "UNO", "AFNO", "SOLVER"]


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
    text = markdown.render(table_of(results, "1", paper=True))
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
    table = table_of(construct(tmp_path, models), "theory")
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
def test_18_models_on_8_pdes_fit_the_page(crowded, typeset, tmp_path, columns):
    outline = outline_of(crowded, quoting=columns == "onecolumn")
    tables = list(filter(None, map(outline.find, outline.tables)))
    assert typeset([formats.write(table, tmp_path / f"{table.stem}.tex") for table in tables], columns).exists()


def test_a_block_taller_than_a_page_is_cut_and_keeps_every_row(typeset, tmp_path):
    results = construct(tmp_path, {f"m{number}": Behaviour() for number in range(150)}, [case("ks", 20)])
    path = formats.write(table_of(results, "1"), tmp_path / "t.tex")
    assert re.findall(r"\nM(\d+) &", path.read_text()) == 2 * [str(number) for number in range(150)]
    assert typeset([path]).exists()


@pytest.fixture
def hostile(tmp_path):
    return table_of(construct(tmp_path, dict.fromkeys(HOSTILE, Behaviour()), HOSTILE[:2]), "1")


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


@pytest.mark.parametrize("rivals", [{}, {"uno": Behaviour(1e-6)}, {"deeponet": Behaviour(1, 0)}])
def test_the_problem_fixes_the_rankings_step_and_metric_whoever_enters(tmp_path, rivals):
    cases = [case("ks"), case("ns").replace(rank_step=7, rank_metric="crps")]
    results = construct(tmp_path, {"fno": Behaviour(0.014, curves={"crps": 0.5})} | rivals, cases)
    found = frame(results, "ranking").query("model == 'fno'")
    assert list(zip(found.metric, found.step, strict=True)) == [("rel_l2", 20), ("crps", 7)]
    assert [entry.text for entry in rows(results, "ranking")["FNO"].entries[1:]] == ["2.80E-01", "5.00E-01"]


def test_a_problem_on_which_one_model_ran_alone_gives_it_no_place(cli):
    construct(RESULTS, {"fno": Behaviour(2e-3)}, ["burgers", "ks", "cgl"])
    results = construct(RESULTS, {"uno": Behaviour(1e-3)}, ["burgers"])
    assert {name: row.entries[0].text for name, row in rows(results, "ranking").items()} == {"UNO": "1.0", "FNO": "2.0"}


def test_the_weak_variants_do_not_count_in_a_ranking_unless_chosen(cli):
    construct(RESULTS, TRIO, ["burgers", "burgers-weak"])
    assert "burgers-weak" not in cli("table --table ranking").out
    assert "burgers-weak" in cli("table --table ranking --pde burgers-weak").out


def test_the_best_published_model_is_marked_apart_from_the_projects_own(tmp_path):
    errors = {"afno-tuned": 1e-4, "fno": 1e-3, "uno": 1.02e-3, "wno": 1e-2, "afno-x": 1e-6}
    results = construct(
        tmp_path,
        {name: Behaviour(error, noise=0.01 * (name != "fno")) for name, error in errors.items()}
        | {"uno": Behaviour(1.2e-3, noise=0.3)},
        seeds=3,
    )
    found = {name: row.entries[0] for name, row in rows(results).items()}
    assert found["AFNO-TUNED"].mark == "best" and {found["FNO"].signs, found["UNO"].signs} == {"§", "°"}
    assert (found["WNO"].signs, found["AFNO-X"].signs) == ("", "†")


@pytest.mark.parametrize("name", ["1", "long-horizon", "summary", "ranking"])
def test_filters_narrow_every_table_to_the_chosen_number(cli, name):
    construct(RESULTS, TRIO | {"uno": Behaviour(curves={"mae": 0.125})}, ["burgers", "ks"])
    chosen = f"table --table {name} --model UNO --pde ks --metric mae --step 7"
    text = cli(chosen).out
    assert re.search(r"1\.25[Ee]-0?1", text) and "FNO" not in text and "BURGERS" not in text
    assert cli(chosen, "--out t.csv").code == 0
    assert pd.read_csv("t.csv")[["pde", "model", "mae"]].values.tolist() == [["ks", "uno", 0.125]]


def test_a_filter_that_the_results_lack_is_refused(cli):
    construct(RESULTS, TRIO)
    assert cli("table --model fnoo").refused("did you mean 'fno'")
    assert cli("table --pde kdv").refused("burgers")
    assert cli("table --metric crps").refused("metric")
    assert cli("table --step 101").refused("100")
    assert cli("table --metric frmse --step 3").refused("whole rollout")
    assert cli("table --table ranking --metric correlation").refused("not an error")


@pytest.mark.parametrize("options", ["--table summary", "--table summary --deviation", "--table 1"])
def test_eight_models_on_six_problems_fit_five_and_a_half_inches_at_8_pt(cli, typeset, options):
    names = ["afno", "fno", "uno", "deeponet", "afno-tuned", "fno-neuralop", "fno-residual", "persistence"]
    models = {name: Behaviour(1e-3 * 1.1**place, noise=0.2) for place, name in enumerate(names)}
    construct(RESULTS, models, PAPER.pdes, seeds=3, special={("ks", "uno"): Behaviour(diverges=5)})
    assert cli("table --out t.tex", options).code == 0
    text = Path("t.tex").read_text()
    assert ("$\\pm$" in text) == ("deviation" in options) and not re.search(r"tiny|scriptsize", text)
    assert "summary" not in options or text.count(r"\begin{tabular}") == 1
    # Without its boxes that shrink, it would stick out if it were too wide.
    Path("t.tex").write_text(r"\textwidth=5.5in\columnwidth=5.5in\hsize=5.5in\renewcommand\resizebox[3]{#3}" + text)
    assert typeset([Path("t.tex").absolute()]).exists()


def test_ensemble_scores_and_users_metrics_appear_where_there_are_any(cli):
    def scored(value):
        curves = {"crps": value, "spread_skill": value, "coverage": value, "peak": value, "skill": value}
        return Behaviour(curves=curves, settings={"higher_is_better": ["skill"]})

    results = construct(RESULTS, {"fno": scored(0.25), "uno": scored(0.5), "solver": Behaviour()})
    header = table_of(results).header[2:]
    marks = dict(zip(header, (entry.mark for entry in rows(results)["FNO"].entries), strict=True))
    labels = ["CRPS", "Spread/skill", "Coverage", "peak", "skill"]
    assert [marks[label] for label in labels] == ["best", "", "", "best", ""]
    for name in ("1", "long-horizon"):
        assert all(label in cli("table --table", name).out for label in labels)
        assert frame(results, name).groupby("model").peak.first().fillna(0).to_dict() == {
            "fno": 0.25,
            "uno": 0.5,
            "solver": 0,
        }
    assert "crps" not in frame(construct(Path("plain"), TRIO)).columns


def test_a_table_compiles_with_booktabs_alone(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    table = latex.render(table_of(construct(tmp_path, TRIO), "1", paper=True))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stdout[-1000:]
