"""bench data"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options, reading

if TYPE_CHECKING:
    from bench.data.readers.options import ReadOptions
    from bench.data.recording import Recording

app = typer.Typer(help="Look at your own data, or export the benchmark's.", rich_markup_mode=None)


def _facts(recording: Recording) -> Iterator[tuple[str, str]]:
    import numpy as np

    from bench.report.wording import counted

    problem, parts, files = recording.problem(), recording.parts, len(recording.files)
    frames = sorted({part.frames for part in parts})
    yield "format", ", ".join(sorted({part.layout for part in parts})) + f", {counted(files, 'file')}"
    yield "arrays", "; ".join(f"{item.name} {item.array.shape} as {item.axes}" for item in parts[0].fields)
    yield "trajectories", str(len(recording.rows))
    span = f"{frames[0]} to {frames[-1]}" if len(frames) > 1 else frames[0]
    yield "frames", f"{span}, dt = {problem.dt:g}"
    yield "channels", f"{problem.channels}: {', '.join(recording.channels)} ({recording.dtype})"
    for role, names in (("static", problem.static), ("forcing", problem.forcing)):
        if names:
            yield role, f"{', '.join(names)} (given to models, and not scored)"
    if problem.mask:
        empty = 1 - recording.trajectory(recording.rows[0], 0, 1, "mask").mean()
        yield "mask", f"{empty:.1%} of the cells of trajectory 0 hold no data"
    yield "grid", " × ".join(map(str, problem.grid))
    for axis, length, dx, wraps in zip("xyz", problem.lengths, problem.spacing, problem.periodic, strict=False):
        yield f"axis {axis}", f"length {length:g}, spacing {dx:g}, {'periodic' if wraps else 'not periodic'}"
    spans = {name: (np.concatenate(v).min(), np.concatenate(v).max()) for name, v in recording.params.items()}
    told = [f"{name} = {a:g}" if a == b else f"{name} from {a:g} to {b:g}" for name, (a, b) in spans.items()]
    yield "parameters", ", ".join(told) or "none"


@app.command()
@reading.options
def info(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file or a folder.")],
    *,
    how: ReadOptions,
    scale: options.Scale = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The picture. [default: NAME-preview.png]")] = None,
) -> None:
    """Say what is understood of your data, check it, and draw a preview."""
    from bench.data import export, preview
    from bench.data.screening import surveyed
    from bench.data.selection import open_data
    from bench.data.splits import divide
    from bench.experiment.plan import one_task
    from bench.experiment.request import Request
    from bench.system.cache import default_cache

    request = Request(scale=scale, data=str(path), reading=how)
    recording = open_data(path, how)
    out = out or Path(f"{recording.name}-preview.png")
    export.check_target(out, recording.files, preview.SUFFIXES)
    try:
        recording = surveyed(recording, default_cache())
    finally:  # also if the checks fail, since it helps to see what they object to
        for name, text in _facts(recording):
            print(f"{name:<14}{text}")
        preview.draw(recording, out)
        print(f"{'preview':<14}{out}")
    task = one_task(request, default_cache())
    shares, rule = divide(recording, tuning=task.valid is not None)
    sizes = ", ".join(f"{split} {len(s.rows)} × {len(s.frames)} frames" for split, s in shares.items())
    print(f"{'split':<14}{sizes}; {rule}")
    print(f"{'scale ' + (scale or 'quick'):<14}{task.notes[1]}")
    for note in task.notes[2:]:
        print(f"{'note':<14}{note}")


@app.command()
@reading.options
def generate(
    pde: Annotated[str | None, typer.Option(metavar="NAME", help="A PDE, file.py:Name, or a case of --suite.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .h5, .nc, .npy or .npz file. [default: NAME-SPLIT.h5]")
    ] = None,
    split: Annotated[str, typer.Option(metavar="train|valid|test", help="Which trajectories.")] = "test",
    scale: options.Scale = None,
    suite: options.Suite = None,
    recipe: options.Recipe = None,
    assignments: options.Set = None,
    data: reading.Data = None,
    *,
    how: ReadOptions,
    device: options.Device = "auto",
) -> None:
    """Export trajectories exactly as the benchmark uses them; by default the test set."""
    from bench.cli import display
    from bench.core.errors import choose
    from bench.data.export_source import export_source
    from bench.data.source import slug
    from bench.experiment.plan import one_task
    from bench.experiment.request import Request
    from bench.system.cache import default_cache
    from bench.system.devices import computing, pick_device

    split = choose("split", split, ("train", "valid", "test"))
    request = Request(
        suite,
        scale,
        [pde] if pde else (),
        overrides=options.overrides(assignments, None, recipe),
        scored="valid" if split == "valid" else "test",
        data=str(data or ""),
        reading=how,
    )
    task = one_task(request, default_cache())
    source = task.train if split == "train" else task.test
    out, problem = out or Path(f"{slug(task.name)}-{split}.h5"), source.problem()
    with computing(1):
        export_source(source, out, default_cache(), pick_device(device))
    shape = source.count, source.steps + 1, problem.channels, *problem.grid
    display.note(f"{shape} as (trajectory, time, channel, *grid), dt = {problem.dt:g}; frame 0 is the input.")
    print(out)
