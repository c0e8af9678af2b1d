"""A picture of a user's first trajectory, in which a swapped axis or a wrong channel shows at once."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bench.core.problem import Problem
from bench.core.trajectories import Array
from bench.data.recording import Recording, cropped
from bench.system.files import atomic

SUFFIXES = (".png", ".pdf", ".svg")
CHANNELS, SNAPSHOTS, LINES = 6, 4, 256  # the most that are drawn


def draw(recording: Recording, path: Path) -> None:
    """Inputs are drawn too, and masked cells are left blank. Of a 3D field, the plane through the middle of z."""
    problem, part, stored = recording.problem(), recording.parts[0], recording.stored
    roles = ["" if role == "state" else f" ({role})" for role in recording.roles]
    names = [name + role for name, role in zip(stored.names, roles, strict=True)][:CHANNELS]
    flat, frames = problem.dims == 1, part.frames
    shown = np.arange(0, frames, -(-frames // LINES)) if flat else np.linspace(0, frames - 1, SNAPSHOTS).round()
    shown, plane = np.unique(shown.astype(int)), (..., problem.grid[2] // 2) if problem.dims == 3 else ...
    # A compressed file is decompressed for each read, so a short run of lines is read at once.
    spans = [range(frames)] if len(shown) == frames else [range(frame, frame + 1) for frame in shown]
    values = np.concatenate(
        [cropped(stored.everything(part, range(1), span), problem.grid)[0][plane] for span in spans]
    )
    figure = Figure(figsize=(11, 0.5 + 2.7 * len(names)), layout="constrained")
    rows = figure.subplots(len(names), 2 if flat else len(shown), squeeze=False, sharex=not flat, sharey=not flat)
    for name, row, field in zip(names, rows, values.swapaxes(0, 1), strict=False):
        finite = field[np.isfinite(field)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        style = {"origin": "lower", "aspect": "auto", "vmin": low, "vmax": high}
        image = (_lines if flat else _snapshots)(row, field, shown * problem.dt, problem, style)
        figure.colorbar(image, ax=row[0] if flat else list(row)).set_label(name, parse_math=False)
    place = f", at z = {problem.grid[2] // 2 * problem.spacing[2]:g}" if problem.dims == 3 else ""
    figure.suptitle(f"{recording.name}: trajectory 0{place}", parse_math=False)
    with atomic(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110)


def _lines(row: Any, field: Array, times: Array, problem: Problem, style: dict[str, Any]) -> Any:
    row[0].set(xlabel="t", ylabel="x")
    for frame in np.unique(np.linspace(0, len(times) - 1, SNAPSHOTS).round().astype(int)):
        row[1].plot(problem.spacing[0] * np.arange(problem.grid[0]), field[frame], label=f"t = {times[frame]:g}")
    row[1].set(xlabel="x")
    row[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return row[0].imshow(field.T, extent=(0, times[-1] or problem.dt, 0, problem.lengths[0]), **style)


def _snapshots(row: Any, field: Array, times: Array, problem: Problem, style: dict[str, Any]) -> Any:
    width, height = problem.lengths[:2]
    if max(width, height) <= 4 * min(width, height):
        style["aspect"] = "equal"
    for axes, time, snapshot in zip(row, times, field, strict=True):
        image = axes.imshow(snapshot.T, extent=(0, width, 0, height), **style)
        axes.set(title=f"t = {time:g}", xlabel="x", ylabel="y")
        axes.label_outer()
    return image
