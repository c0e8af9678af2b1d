from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from constructed import EVERY_MODEL, HOSTILE, Behaviour, case, construct
from matplotlib.text import Text

import bench
from bench.paper import figures
from bench.paper.outline import outline_of
from bench.report import overview
from bench.report.figures import files, gallery
from bench.report.figures.samples import upright
from bench.report.figures.style import line_style, themed


def charts(results):
    with themed():
        return {
            chart.name: chart for _, chart in gallery.charts(outline_of(results), gallery.DRAWINGS | figures.DRAWINGS)
        }


def test_the_overview_is_a_table_and_a_figure_with_the_same_bytes_each_time(tmp_path):
    results, settings = construct(tmp_path, {"afno": Behaviour(), "fno": Behaviour(1e-2)}), dict(mpl.rcParams)
    first = overview.write(outline_of(results), {"long-horizon"}, tmp_path / "a")
    with mpl.rc_context({"font.weight": "bold", "figure.facecolor": "black"}):  # as in a user's matplotlibrc
        second = overview.write(outline_of(results), {"long-horizon"}, tmp_path / "b")
    assert [path.name for path in first] == [
        "table1.tex",
        "table1.md",
        "error-against-step.png",
        "error-against-step.pdf",
    ]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert b"CreationDate" not in first[3].read_bytes() and dict(mpl.rcParams) == settings


def test_the_overview_writes_only_what_there_is(tmp_path):
    assert (
        overview.write(outline_of(construct(tmp_path / "a", {"afno": Behaviour()}, study="cost")), {"cost"}, tmp_path)
        == []
    )
    written = overview.write(
        outline_of(construct(tmp_path / "b", {"afno": Behaviour(failed=(0,))})), {"long-horizon"}, tmp_path
    )
    assert [path.suffix for path in written] == [".tex", ".md"]


def test_a_model_that_blows_up_does_not_wreck_the_axes(tmp_path):
    models = {
        "afno": Behaviour(),
        "fno": Behaviour(1e-2, 15),
        "uno": Behaviour(diverges=30),
        "solver": Behaviour(1e-15),
    }
    ax = charts(construct(tmp_path, models, [case("burgers", 600, 100)]))["error-against-step"].figure.axes[0]
    low, high = ax.get_ylim()
    assert 1e-4 < low < 1e-3 and 0.6 < high < 1e4 and ax.get_xlim() == (1, 600)
    (cross,) = [line for line in ax.lines if line.get_marker() == "x"]
    assert cross.get_xdata() == [29] and cross.get_color() == line_style("uno")["color"]


def test_a_curve_that_is_known_at_some_steps_only_keeps_its_cross_and_its_note(tmp_path):
    thinned = np.where(np.isin(np.arange(1, 101), [1, 10, 100]), 1.0, np.nan)
    models = {
        "fno": Behaviour(curves={"mse": 1e-2 * thinned}),
        "uno": Behaviour(diverges=30, curves={"mse": 1e-3 * thinned}),
        "solver": Behaviour(curves={"mse": 1e-15 * thinned}),
    }
    with themed():
        (ax,) = gallery.require(outline_of(construct(tmp_path, models)), "error-against-step-mse").figure.axes
    (cross,) = [line for line in ax.lines if line.get_marker() == "x"]
    assert cross.get_xydata().tolist() == [[29, 1e-3]]
    assert "SOLVER ↓ (peak 1e-15)" in [text.get_text() for text in ax.texts]


def test_models_can_be_told_apart_without_colour():
    styles = [line_style(name) for name in EVERY_MODEL]
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == len(styles)
    assert len({style["color"] for style in styles}) == len(styles)


def test_every_figure_names_its_scale_and_keeps_a_models_colour(crowded):
    made = charts(crowded)
    assert {"error-against-step", "cross-re-mse", "spectra", "latent-afno", "fields-ns", "error-against-time"} <= set(
        made
    )
    assert all("Scale quick" in chart.figure.texts[0].get_text() for chart in made.values())
    colours = [
        handle.get_color()
        for chart in made.values()
        for legend in chart.figure.legends
        for handle, text in zip(legend.legend_handles, legend.texts, strict=True)
        if text.get_text().strip() == "PINO"
    ]
    assert len(colours) == 10 and len(set(colours)) == 1


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_figures_and_their_file_names(tmp_path):
    models = dict.fromkeys([*HOSTILE, r"$\nonsense$"], Behaviour())
    made = charts(construct(tmp_path, models, ["../a/b", "..:a:b"]))
    texts = {text.get_text().strip() for text in made["error-against-step"].figure.findobj(Text)}
    assert {*HOSTILE[:4], "_Größe ν [U+6A21][U+578B]"} <= texts
    named = [chart for name, chart in made.items() if name.startswith("fields")]
    with themed():
        paths = [path for chart in (made["spectra"], *named) for path in files.save(chart, tmp_path / "out")]
    assert len(paths) == 6 and set(paths) == set((tmp_path / "out").iterdir())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("behaviour", [Behaviour(diverges=1, spectrum=np.inf), Behaviour(0)], ids=["lost", "exact"])
@pytest.mark.parametrize("study", ["long-horizon", "cost"])
def test_errors_that_no_logarithmic_axis_can_hold_are_still_drawn(tmp_path, behaviour, study):
    made = charts(construct(tmp_path, {"fno": behaviour}, [case("ns", 1, 1)], study))
    assert made
    for chart in made.values():
        chart.figure.draw_without_rendering()
        assert np.isfinite([ax.get_ylim() for ax in chart.figure.axes]).all()


@pytest.mark.filterwarnings("error")
def test_3d_results_are_drawn_from_their_middle_plane(tmp_path):
    made = charts(construct(tmp_path, {"fno": Behaviour(), "uno": Behaviour(0.1)}, ["ns-3d"]))
    assert "middle of the third axis" in made["fields-ns-3d"].caption and "spectra" in made
    made["fields-ns-3d"].figure.draw_without_rendering()


def test_a_figure_takes_the_tables_filters_and_is_a_vector_file(cli):
    construct(Path("results"), {"fno": Behaviour(), "uno": Behaviour(curves={"mae": 0.125})}, ["burgers", "ks"])
    (ax,) = bench.figure(models="uno", pdes="ks", metric="mae", step=7).axes
    assert ax.get_title() == "KS" and [line.get_ydata().tolist() for line in ax.lines] == [[0.125] * 7]
    assert cli("figure spectra --model uno --out f.svg").code == 0
    assert "<image" not in (svg := Path("f.svg").read_text()) and "UNO" in svg and "FNO" not in svg
    assert cli("figure fields --out f.pdf").refused("fields-burgers", "--pde")
    assert cli("figure sweep --out f.pdf").refused("nothing")
    assert cli("figure --out f.txt").refused(".pdf, .svg, .png")


def test_error_is_drawn_against_the_work_of_training(cli):
    costs = {"train_flops": 3e9, "train_seconds": 7}
    construct(Path("results"), {"fno": Behaviour(1e-3, cost=costs), "persistence": Behaviour()})
    for effort, cost in {"flops": 3e9, "time": 7}.items():
        (dot,) = bench.figure(f"error-against-training-{effort}").axes[0].lines
        assert dot.get_xydata().tolist() == [[cost, pytest.approx(0.02)]]


def test_fields_have_x_to_the_right_and_y_upwards():
    assert upright(np.array([[1, 2], [3, 4]]), 2, 4).tolist() == [[2, 2, 4, 4], [1, 1, 3, 3]]
