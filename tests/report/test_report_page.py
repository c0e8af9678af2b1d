"""The report from a real run of every suite, and the page in a real browser."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from constructed import HOSTILE, Behaviour, construct
from playwright.sync_api import expect, sync_playwright

import bench
from bench.analysis import open_results
from bench.cli.app import invoke
from bench.paper.outline import outline_of
from bench.paper.tables import TABLES
from bench.report import findings
from bench.report.scope import Selection
from bench.store.results import Results

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_every_suite_at_smoke_gives_every_table_and_the_report(cli, typeset):
    few = "--model afno --model fno --model persistence"
    for suite, models in (
        ("long-horizon", f"{few} --model afno-tuned --model solver"),
        ("paper-regime", few),
        ("cross-re", few),
        ("cost", few),
        ("ablation", ""),
        ("sensitivity", ""),
    ):
        reply = cli("run --scale smoke --jobs 1 --suite", suite, models)
        assert reply.code == 0, reply.err
    for name in TABLES:
        assert cli(f"table --table {name} --out {name}.tex").code == 0
    assert typeset([Path(f"{name}.tex") for name in TABLES]).exists()
    reply = cli("report")
    assert reply.code == 0 and reply.out.count("inconclusive") == 8
    partial = set(re.findall(r"To fill the rest: bench run --suite (\S+)", reply.err))
    assert partial == {"long-horizon", "paper-regime", "cross-re", "cost"}  # those that ran with a few models
    assert Path("reports/table7.tex").read_text() == Path("7.tex").read_text()
    stems = ["error-against-step", "cross-re-rel-l2", "fields-burgers", "fields-ns", "spectra", "latent-afno"]
    assert all(
        Path("reports", f"{stem}.{kind}").exists() for stem in [*stems, "error-against-time"] for kind in ("pdf", "png")
    )
    page = Path("reports/report.html").read_text()
    assert page.count('id="film-') == 8 and "mean nothing" in page and "libraries: torch" in page


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The page alone, from a user's partial results with awkward names."""
    folder = tmp_path_factory.mktemp("page")
    history = np.array([[10, 1, np.nan], [20, 0.5, 0.3], [30, 0.2, 0.1]])
    own = Behaviour(noise=0.1, arrays={"history": history}, settings={"reference": "my.py:Net"})
    models = dict.fromkeys([*HOSTILE, "w" * 90], own) | {"afno": Behaviour(1.1e-3, noise=0.1)}
    models |= {"fno": Behaviour(1e-5, 2, 0.1, diverges=50), "uno": Behaviour(failed=(0, 1)), "solver": Behaviour(1e-6)}
    models |= {"wno": Behaviour(1e-5)}
    crashed = {(HOSTILE[0], "wno"): Behaviour(failed=(0, 1))}
    construct(folder / "results", models, [HOSTILE[0], "ns-3d"], seeds=2, special=crashed)
    assert invoke(["report", "--results", str(folder / "results"), "--out", str(folder / "out")]) == 0
    return Path(shutil.copy(folder / "out" / "report.html", folder))


def test_the_same_results_give_the_same_report_and_a_users_has_no_verdicts(report, cli):
    reply = cli("report --results", report.parent / "results")
    assert reply.code == 0 and not re.search("claim|inconclusive|supported|paper", reply.out)
    assert Path("reports/report.html").read_bytes() == report.read_bytes()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)  # as long as a click waits; on a busy machine a page can stall for seconds
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(report, browser):
    """Whatever a test does, the page asks for nothing, raises nothing and runs no name."""
    page, requests, faults = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert not faults and all(url.startswith(("data:", "blob:", report.as_uri())) for url in requests)


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return Path(download.value.path())


def pick(page, *models):
    page.click("[data-none=model]")
    for model in models:
        page.get_by_label(model, exact=True).and_(page.locator("[name=model]")).check()


def test_the_first_screen_says_what_was_found_and_the_page_names_no_file(page):
    assert all(words in page.inner_text("#findings") for words in ("best mean rank", "“quick” means", "step 20"))
    assert page.locator("#findings").bounding_box()["height"] < 600
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    text = page.inner_text("body")
    assert not re.search(r"\.(pdf|png|csv|tex|md)\b|claim|verdict|Table I", text)
    assert "out of memory" in text and "--results" not in page.inner_text("#provenance")
    assert set(HOSTILE) <= set(page.locator("#ranking tbody th").all_inner_texts())


@pytest.mark.parametrize(("metric", "step", "signs"), [("", 0, "†"), ("mse", 100, "*†")])
def test_the_ranking_follows_the_choice_as_the_tables_do_and_the_address_keeps_it(page, report, metric, step, signs):
    models = ["afno", "fno", "solver", *HOSTILE[2:4]]
    pick(page, "AFNO", "FNO", "SOLVER", *HOSTILE[2:4])
    page.uncheck("[name=pde] >> nth=0")
    page.select_option("[name=metric]", metric)
    page.select_option("[name=step]", str(step))
    page.reload()
    results, selection = report.parent / "results", Selection(models, ["ns-3d"], metric, step)
    rows = open_results(results, selection).require("summary").blocks[0].rows
    shown = [row.split("\t") for row in page.locator("#ranking tbody tr").all_inner_texts()]
    assert [(name, entry.split("\n")[0]) for name, _, entry in shown] == [
        (row.name.text, row.entries[0].text + row.entries[0].signs) for row in rows
    ]
    assert {sign for row in rows for sign in row.entries[0].signs} >= set(signs)
    theirs = bench.table("ranking", results=results, models=models, pdes="ns-3d", metric=metric, step=step)
    ours = pd.read_csv(downloaded(page, "#csv")).set_index("model").loc[theirs.model]
    np.testing.assert_allclose(ours[["value", "rank"]], theirs[[metric or "rel_l2", "rank"]].astype(float), rtol=1e-5)


def test_a_model_that_lacks_a_problem_stands_below_those_that_have_all(page):
    pick(page, "WNO", "AFNO", "FNO")
    shown = [row.split("\t")[:2] for row in page.locator("#ranking tbody tr").all_inner_texts()]
    assert shown == [["FNO", "1.5"], ["AFNO", "2.5"], ["WNO", "1.0 (on 1 of 2)"]]


def test_the_view_downloads_as_latex_with_names_as_text(page, typeset, tmp_path):
    assert typeset([Path(shutil.copy(downloaded(page, "#latex"), tmp_path / "view.tex"))]).exists()


def test_the_charts_follow_the_choice_and_fit_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    pick(page, "AFNO", HOSTILE[0], HOSTILE[-1])
    for chart, names in {"error-against-step": 3, "error-against-cost": 3, "learning-curves": 2}.items():
        page.locator(f"#{chart}").scroll_into_view_if_needed()
        expect(page.locator(f"#{chart} .legendtext")).to_have_count(names, timeout=60_000)
        assert HOSTILE[-1] in page.locator(f"#{chart} .legendtext").all_text_contents()
    drawn = ElementTree.parse(downloaded(page, "[data-svg=learning-curves]"))
    assert HOSTILE[0] in drawn.getroot().itertext()
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_cell_opens_to_its_seeds_settings_and_command_by_keyboard(page):
    page.focus("[data-none=model]")
    for key in ("Enter", "Tab", "Space"):
        page.keyboard.press(key)
    page.focus("#latex")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    text = page.inner_text("dialog")
    assert all(words in text for words in (HOSTILE[0], "seed 1", "my.py:Net", "bench run --suite long-horizon"))
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_a_link_opens_its_table_whose_headings_stay_in_view(page, report):
    page.goto(f"{report.as_uri()}#table1")
    box = page.locator("#table1 .scroll")
    assert box.evaluate("box => (box.scrollTop = 1e4, box.scrollTop)") > 0
    assert box.locator("thead th").last.bounding_box()["y"] == pytest.approx(box.bounding_box()["y"], abs=2)
    box.locator("tr[data-cell] td").last.click()
    assert "SOLVER on ns-3d" in page.inner_text("dialog")


@pytest.mark.parametrize("problem", [0, 1])
def test_any_two_rollouts_play_beside_the_truth(page, problem):
    page.select_option("[name=film]", index=problem)
    page.select_option("[name=left]", "solver")
    page.select_option("[name=right]", "fno")
    page.reload()
    expect(page.locator("figcaption")).to_have_text(["SOLVER", "Truth", "FNO"])
    page.click("#play")
    expect(page.locator("#rollouts output")).not_to_have_text("step 0")
    page.locator("#rollouts input").fill("10")
    expect(page.locator("#rollouts output")).to_have_text("step 100")
    solver, truth, diverged = page.eval_on_selector_all("canvas", "all => all.map(canvas => canvas.toDataURL())")
    assert diverged not in (solver, truth)


def test_a_model_does_not_lead_by_failing_where_it_is_hard(cli):
    models = {"mine": Behaviour(1e-4), "fno": Behaviour(1e-3), "uno": Behaviour(1e-2)}
    construct(Path("results"), models, ["burgers", "ns"], special={("ns", "mine"): Behaviour(failed=(0,))})
    first, *_, last = findings.found(outline_of(Results([Path("results")])).overall)
    assert first.startswith("FNO") and first.endswith("the most results, and the lowest error on 1 of 2 problems.")
    assert last == "MINE ranks higher, but has results on only 1 of 2 problems."
    rows = open_results(Path("results"), Selection()).require("ranking").blocks[0].rows
    assert [row.name.text for row in rows] == ["FNO", "UNO", "MINE"]
