"""The figures that only the paper's studies have."""

from functools import partial

from bench.paper import cost_figure
from bench.report.figures import curves, latent, spectra
from bench.report.figures.gallery import Drawing
from bench.report.measures import label_of

_UNSEEN = " at unseen Reynolds numbers"


def _reynolds(name: str, metric: str) -> Drawing:
    draw = partial(curves.charts, name=name, title=label_of(metric) + _UNSEEN, metric=metric)
    return Drawing(draw, ["cross-re"], metric, on_page=metric == "rel_l2")


_BY_METRIC = {"cross-re-rel-l2": "rel_l2", "cross-re-rel-h1": "rel_h1", "cross-re-mse": "mse"}
DRAWINGS = {name: _reynolds(name, metric) for name, metric in _BY_METRIC.items()} | {
    "error-against-time": Drawing(cost_figure.charts, ["cost"], on_page=True),
    "spectra-cross-re": Drawing(partial(spectra.charts, name="spectra-cross-re", where=_UNSEEN), ["cross-re"]),
    "latent-cross-re": Drawing(partial(latent.charts, prefix="latent-cross-re", where=_UNSEEN), ["cross-re"]),
}
