"""The one trajectory that each result keeps for pictures, and its colours."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from bench.core.trajectories import Array
from bench.evaluation.samples import ERROR, NAMES, STEPS, TRUTH
from bench.report.scope import Contest

NOT_FINITE = "#777777"
_DECADES = 4  # of the error's colour scale, which ends at the size of the field


@dataclass(frozen=True)
class Samples:
    """The first channel of the first test trajectory, as (frame, x) or (frame, x, y); in 3D, a middle plane."""

    steps: Array
    truth: Array
    errors: dict[str, Array]  # by model

    @classmethod
    def of(cls, contest: Contest) -> "Samples | None":
        # Only the first seed keeps a sample.
        stored = {name: arrays for name, cell in contest.everyone.items() if (arrays := cell.arrays(*NAMES)[0])}
        found = {name: stored[name] for name in contest.cells if name in stored}
        # In a packed folder only one has the truth, and films have fewer frames than in a run added since.
        truth = next((arrays for arrays in stored.values() if TRUTH in arrays), None)
        if truth is None or not found:
            return None
        steps = reduce(np.intersect1d, (arrays[STEPS] for arrays in (truth, *found.values())))
        errors = {name: arrays[ERROR][np.isin(arrays[STEPS], steps)] for name, arrays in found.items()}
        return cls(steps, truth[TRUTH][np.isin(truth[STEPS], steps)], errors)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The lowest and highest true value, outside any mask."""
        known = self.truth[np.isfinite(self.truth)]
        return (float(known.min()), float(known.max())) if known.size else (0, 0)

    @cached_property
    def field_colours(self) -> ScalarMappable:
        """The truth alone sets the scale, so a model that blows up cannot wash out the others."""
        low, high = self.span
        if low < 0 < high:
            low, high = -max(-low, high), max(-low, high)
        colours = colormaps["RdBu_r"].with_extremes(bad=NOT_FINITE)
        return ScalarMappable(Normalize(low, high if high > low else low + 1), colours)

    @cached_property
    def error_colours(self) -> ScalarMappable:
        size = self.span[1] - self.span[0] or 1
        colours = colormaps["magma_r"].with_extremes(bad=NOT_FINITE)
        return ScalarMappable(LogNorm(size / 10**_DECADES, size), colours)

    def field(self, model: str | None = None) -> Array:
        """A model's prediction, or the truth, as RGBA bytes."""
        return _paint(self.field_colours, self.truth + (self.errors[model] if model else 0))

    def error(self, model: str) -> Array:
        return _paint(self.error_colours, np.abs(self.errors[model]))


def _paint(colours: ScalarMappable, values: Array) -> Array:
    clipped = np.where(np.isfinite(values), np.clip(values, *colours.get_clim()), np.nan)
    return np.asarray(colours.to_rgba(clipped.reshape(1, -1), bytes=True)).reshape(*values.shape, 4)


def upright(image: Array, rows: int, columns: int) -> Array:
    """An image over (x, y) with x to the right and y upwards, at the given size by its nearest points."""
    x, y = (
        (np.arange(size) + 0.5) * length // size for size, length in zip((columns, rows), image.shape, strict=False)
    )
    return image[np.ix_(x.astype(int), y.astype(int))].swapaxes(0, 1)[::-1]
