"""What a run takes from a user's data: a source for each split, within the caps of a scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError
from bench.core.problem import Parameter
from bench.core.registry import PDES
from bench.core.trajectories import Split
from bench.data.coordinates import SAME
from bench.data.file_source import FileSource, contents
from bench.data.readers.options import ReadOptions
from bench.data.recording import Recording, open_dataset
from bench.data.screening import surveyed
from bench.data.source import describe_parameters
from bench.data.splits import Share, divide


@dataclass(frozen=True)
class Caps:
    """The most that is taken of the data. None takes every frame.

    Attributes:
        train, valid, test: trajectories.
        grid: points an axis.
        window: steps of a training or validation trajectory.
        rollout: steps of a test trajectory.
    """

    train: int
    valid: int
    test: int
    grid: int
    window: int | None = None
    rollout: int | None = None


@dataclass(frozen=True)
class Selection:
    """The splits of a user's data, and notes on how it was divided, what was taken, and what was assumed."""

    name: str
    train: FileSource
    valid: FileSource | None
    test: FileSource
    notes: Sequence[str]


def open_data(path: str | Path, reading: ReadOptions) -> Recording:
    """The data that `--data` names. Its `grid` says how many axes it has, on which a scale's caps depend."""
    return open_dataset(Path(path).expanduser().absolute(), reading, with_siblings=True)


def select(recording: Recording, caps: Caps, cache: Path, name: str = "", tuning: bool = False) -> Selection:
    """Check all of the data, so that a fault stops the command before any training, and divide it.

    There is a validation source if the data has such a split. Otherwise `tuning` takes one off the training
    split, unless that is too small. Test data is never used for it.
    """
    recording = surveyed(recording, cache)
    name, (whole, rule) = name or _name(recording), divide(recording, tuning)
    _require_learnable_steps(recording, whole["train"])
    train = whole["train"].capped(caps.train, caps.window)
    taken: dict[Split, Share] = {"train": train, "test": whole["test"].capped(caps.test, caps.rollout)}
    if "valid" in whole:
        taken["valid"] = whole["valid"].capped(caps.valid, len(train.frames) - 1)
    grid = tuple(coarser(points, caps.grid) for points in recording.grid)
    problem = recording.problem().replace(grid=grid, params=_parameters(recording, train))
    params = [parameter.name for parameter in problem.params]
    # Where most of each frame is strided away, a copy is small and spares every model the reading.
    in_place = all(part.seekable for part in recording.parts) and math.prod(recording.grid) <= 4 * math.prod(grid)
    sources = {
        split: FileSource(
            name=name,
            split=split,
            count=len(share.rows),
            steps=len(share.frames) - 1,
            path=recording.path,
            reading=recording.reading,
            tuning=tuning,
            described=problem,
            channels=tuple(recording.channels),
            in_place=in_place,
            contents=contents(recording, share, params, cache),
        )
        for split, share in taken.items()
    }
    used = [f"{split} on {_taken(taken[split], share)}" for split, share in whole.items()]
    notes = [f"split: {rule}", "; ".join([*used, _thinned(recording.grid, grid)]), *recording.notes]
    given = [
        *params,
        *(f"{name} (static)" for name in problem.static),
        *(f"{name} (forcing)" for name in problem.forcing),
    ]
    if given:
        notes.append(f"models are given {', '.join(given)}")
    if problem.mask:
        notes.append("cells that hold NaN or a fill value throughout are masked: left out of training and scores")
    if any(len({recording.parts[number].frames for number, _ in share.rows}) > 1 for share in whole.values()):
        notes.append("trajectories differ in length, so those of a split all end with its shortest")
    return Selection(name, sources["train"], sources.get("valid"), sources["test"], notes)


def _require_learnable_steps(recording: Recording, train: Share) -> None:
    """A model that has seen one time step or box cannot be tested on another."""
    for name in sorted(recording.params.keys() & {"dt", "dx", "dy", "dz"}):
        flag, given = ("--dt", recording.reading.dt) if name == "dt" else ("--length", recording.reading.length)
        seen, every = (recording.values([name], rows) for rows in (train.rows, recording.rows))
        if not given and np.ptp(seen) <= SAME * seen.max() < np.ptp(every):
            raise UsageError(
                f"{name} is {seen.max():g} throughout the training split of {recording.path}, and goes from "
                f"{every.min():g} to {every.max():g} outside it; {flag} overrides the files"
            )


def _name(recording: Recording) -> str:
    """A file called burgers.npy must not pass for the benchmark's own Burgers in a table."""
    return f"{recording.name}-data" if recording.name.lower() in PDES.names() else recording.name


def coarser(points: int, most: int) -> int:
    """The finest grid of at most `most` points that a stride reaches; `most` itself if that would be under half."""
    return next(
        (fewer for fewer in range(min(points, most), max(3, min(points, most) // 2), -1) if points % fewer == 0), most
    )


def _parameters(recording: Recording, train: Share) -> tuple[Parameter, ...]:
    """Those that vary in training. A model learns nothing from another, and a new value of it is only noise."""
    names = [name for name in recording.params if np.ptp(recording.values([name], train.rows)) > 0]
    return describe_parameters(names, recording.values(names, train.rows), recording.values(names, recording.rows))


def _taken(share: Share, whole: Share) -> str:
    return f"{len(share.rows)} of {len(whole.rows)} trajectories, {len(share.frames)} of {len(whole.frames)} frames"


def _thinned(own: tuple[int, ...], used: tuple[int, ...]) -> str:
    before, after = ("×".join(map(str, grid)) for grid in (own, used))
    strided = all(points % fewer == 0 for points, fewer in zip(own, used, strict=True))
    return f"grid {after}" + ("" if own == used else f", {'strided' if strided else 'interpolated'} from {before}")
