"""Every figure that the results allow, in the report's order."""

from collections.abc import Iterator, Sequence

from bench.report.figures import animation, cost, curves, fields, latent, spectra
from bench.report.figures.canvas import Chart
from bench.report.figures.samples import Samples
from bench.report.measures import LABELS
from bench.report.scope import MAIN, Contest, scored
from bench.report.wording import scale_line
from bench.store.results import Results

_METRICS = ("rel_l2", "rel_h1", "mse")


def _sampled(found: Sequence[Contest]) -> Iterator[tuple[Contest, Samples]]:
    return ((contest, samples) for contest in found if (samples := Samples.of(contest)))


def charts(results: Results) -> Iterator[tuple[str, Chart]]:
    """Each with the heading that it goes under. They are made one at a time, and need `style.themed`."""
    scale, main, reynolds = scale_line(results), scored(results, MAIN), scored(results, ["cross-re"])
    for metric in _METRICS if main else ():
        yield "Error against step", curves.against_step(main, metric, scale)
    for metric in _METRICS if reynolds else ():
        name, title = f"cross-re-{metric.replace('_', '-')}", f"{LABELS[metric]} at unseen Reynolds numbers"
        yield "Unseen Reynolds numbers", curves.chart(name, title, reynolds, metric, scale)
    if timed := scored(results, ["cost"]):
        yield "Cost", cost.chart(timed, scale)
    parts = (("", "", main), ("-cross-re", " at unseen Reynolds numbers", reynolds))
    for suffix, where, found in parts:
        if chart := spectra.chart(f"spectra{suffix}", f"Energy spectra{where}", found, scale):
            yield "Spectra", chart
    for suffix, where, found in parts:
        yield from (("Latent paths", chart) for chart in latent.charts(f"latent{suffix}", where, found, scale))
    for contest, samples in _sampled(main):
        yield "Fields", fields.chart(contest, samples, scale)


def films(results: Results) -> list[animation.Film]:
    planes = [contest for contest in scored(results, MAIN) if len(contest.case.grid) == 2]
    return [animation.film(*pair) for pair in _sampled(planes)]
