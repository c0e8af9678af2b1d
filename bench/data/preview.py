"""A picture of a user's first trajectory, in which a swapped axis or a wrong channel shows at once."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.data.recording import Recording
from bench.system.files import atomic

SUFFIXES = (".png", ".pdf", ".svg")
CHANNELS, SNAPSHOTS, LINES = 6, 4, 256  # the most that are drawn


def draw(recording: Recording, path: Path) -> None:
    problem, names, frames = recording.problem(), recording.channels[:CHANNELS], recording.parts[0].frames
    flat = problem.dims == 1
    shown = np.arange(0, frames, -(-frames // LINES)) if flat else np.linspace(0, frames - 1, SNAPSHOTS).round()
    shown = np.unique(shown.astype(int))
    values = np.concatenate([recording.trajectory(recording.rows[0], frame, frame + 1) for frame in shown.tolist()])
    times, width = shown * problem.dt, problem.lengths[0]
    figure = Figure(figsize=(11, 0.5 + 2.7 * len(names)), layout="constrained")
    rows = figure.subplots(len(names), 2 if flat else len(shown), squeeze=False, sharex=not flat, sharey=not flat)
    for name, row, field in zip(names, rows, values.swapaxes(0, 1), strict=False):
        finite = field[np.isfinite(field)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        style = {"origin": "lower", "aspect": "auto", "vmin": low, "vmax": high}
        if flat:
            image = row[0].imshow(field.T, extent=(0, times[-1] or problem.dt, 0, width), **style)
            row[0].set(xlabel="t", ylabel="x")
            for frame in np.unique(np.linspace(0, len(shown) - 1, SNAPSHOTS).round().astype(int)):
                row[1].plot(
                    problem.spacing[0] * np.arange(problem.grid[0]), field[frame], label=f"t = {times[frame]:g}"
                )
            row[1].set(xlabel="x", ylabel=name)
            row[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        else:
            for axes, time, snapshot in zip(row, times, field, strict=True):
                if max(problem.lengths) <= 4 * min(problem.lengths):
                    style["aspect"] = "equal"
                image = axes.imshow(snapshot.T, extent=(0, width, 0, problem.lengths[1]), **style)
                axes.set(title=f"t = {time:g}", xlabel="x", ylabel="y")
                axes.label_outer()
        figure.colorbar(image, ax=row[0] if flat else list(row), label=name)
    figure.suptitle(f"{recording.name}: trajectory 0", parse_math=False)
    with atomic(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110)
