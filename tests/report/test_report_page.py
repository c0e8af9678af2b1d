"""The report from a real run of every suite, and the page in a real browser."""

import shutil
from pathlib import Path

import pytest
from constructed import HOSTILE, Behaviour, construct
from playwright.sync_api import sync_playwright

from bench.cli.app import invoke
from bench.report.tables.catalogue import TABLES

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_every_suite_at_smoke_gives_every_table_and_the_report(cli, typeset):
    reply = cli("run --suite all --scale smoke --jobs 1")
    assert reply.code == 0, reply.err
    for name in TABLES:
        assert cli(f"table --table {name} --out {name}.tex").code == 0
    assert typeset([Path(f"{name}.tex") for name in TABLES]).exists()
    reply = cli("report")
    assert reply.code == 0 and "partial" not in reply.err and reply.out.count("inconclusive") == 8
    assert Path("reports/table7.tex").read_text() == Path("7.tex").read_text()
    stems = ["error-against-step", "cross-re-rel-l2", "fields-burgers", "fields-ns", "spectra", "latent-afno"]
    assert all(
        Path("reports", f"{stem}.{kind}").exists() for stem in [*stems, "error-against-time"] for kind in ("pdf", "png")
    )
    page = Path("reports/report.html").read_text()
    assert page.count('class="film"') == 3 and "mean nothing" in page and "libraries: torch" in page


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The page alone, from partial results with awkward names."""
    folder = tmp_path_factory.mktemp("page")
    models = dict.fromkeys(["afno", *HOSTILE, "w" * 90], Behaviour(noise=0.1))
    models |= {"fno": Behaviour(1e-5, 2, diverges=50), "uno": Behaviour(failed=(0, 1))}
    construct(folder / "results", models, [HOSTILE[0], "ns"], seeds=2)
    assert invoke(["report", "--results", str(folder / "results"), "--out", str(folder / "out")]) == 0
    return Path(shutil.copy(folder / "out" / "report.html", folder))


def test_the_same_results_give_the_same_report(report, cli):
    assert cli("report --results", report.parent / "results").code == 0
    assert Path("reports/report.html").read_bytes() == report.read_bytes()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.parametrize("width", [1400, 360])
def test_the_page_works_offline_and_fits_the_screen(report, browser, width):
    page, requests, faults = browser.new_page(viewport={"width": width, "height": 800}, offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto(report.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("h2").all_inner_texts()[:2] == ["Ranking", "The paper's claims"]
    assert page.locator(".verdict").all_inner_texts()[0] == "contradicted" and page.locator(".verdict").count() == 8
    assert set(HOSTILE) <= set(page.locator("#ranking tbody th").all_inner_texts())
    assert "bench run --suite cross-re" in page.inner_text("#tables") and "out of memory" in page.inner_text(
        "#provenance"
    )
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 7

    page.wait_for_function("document.querySelector('.film output').textContent !== 'step 0'")
    pictures = []
    for frame in ("0", "10"):
        page.locator(".film input").fill(frame)
        pictures.append(page.locator(".frame").first.screenshot())
    assert page.inner_text(".film output") == "step 100" and pictures[0] != pictures[1]
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()] and not faults
