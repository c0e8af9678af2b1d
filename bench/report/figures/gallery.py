"""The figures that any study has, by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from bench.core.errors import UsageError, choose
from bench.report.figures import curves, fields, latent, leaderboard, spectra, sweep, training
from bench.report.figures.canvas import Chart
from bench.report.outline import SWEEP, Outline
from bench.report.scope import View


@dataclass(frozen=True)
class Drawing:
    """How a figure is made, or one for each problem or model. Drawing and saving need `style.themed`."""

    draw: Callable[[View], Iterable[Chart]]
    studies: Sequence[str] = ()  # by default the outline's main ones
    metric: str = ""  # the one that it is fixed to
    on_page: bool = False  # whether the page holds it as a picture; the page draws most others itself
    overall: bool = False  # whether it sums problems up, and so leaves out those set aside

    def charts(self, outline: Outline) -> Iterable[Chart]:
        return self.draw(outline.overall if self.overall else outline.view(self.studies))


DRAWINGS = {
    "leaderboard": Drawing(leaderboard.charts, overall=True),
    "error-against-step": Drawing(curves.against_step),
    "error-against-step-rel-h1": Drawing(partial(curves.against_step, metric="rel_h1"), metric="rel_h1"),
    "error-against-step-mse": Drawing(partial(curves.against_step, metric="mse"), metric="mse"),
    "learning-curves": Drawing(training.learning_curves),
    "error-against-training-flops": Drawing(partial(training.against_effort, effort="flops")),
    "error-against-training-time": Drawing(partial(training.against_effort, effort="time")),
    SWEEP: Drawing(sweep.charts, on_page=True),
    "spectra": Drawing(spectra.charts, on_page=True),
    "latent": Drawing(latent.charts, on_page=True),
    "fields": Drawing(fields.charts),
}


def charts(outline: Outline, drawings: Mapping[str, Drawing] = DRAWINGS) -> Iterator[tuple[Drawing, Chart]]:
    """Every figure that the results allow, made one at a time."""
    for drawing in drawings.values():
        if not (drawing.metric and outline.selection.metric):
            yield from ((drawing, chart) for chart in drawing.charts(outline))


def require(outline: Outline, asked: str, drawings: Mapping[str, Drawing] = DRAWINGS) -> Chart:
    drawing = drawings[name := choose("figure", asked, drawings)]
    if drawing.metric and outline.selection.metric not in ("", drawing.metric):
        raise UsageError(f"the figure {name} shows {drawing.metric}, so it takes no other --metric")
    found = list(islice(drawing.charts(outline), 2))
    if not found:
        raise UsageError(f"these results hold nothing that the figure {name} shows")
    if len(found) > 1:
        raise UsageError(f"there are several, such as {found[0].name} and {found[1].name}; choose by --pde or --model")
    return found[0]
