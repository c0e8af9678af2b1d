"""From a case that names a user's data to the sources that a scale takes from it."""

import math
from pathlib import Path

import numpy as np

from bench.core.problem import Parameter
from bench.core.registry import PDES
from bench.core.trajectories import Split
from bench.data.file_source import FileSource, contents
from bench.data.recording import Recording, open_dataset
from bench.data.screening import screen
from bench.data.source import describe_parameters
from bench.data.splits import Share, divide
from bench.planning.cases import Material, rollout_steps
from bench.planning.overrides import Overrides
from bench.planning.suite import Case


def open_case(case: Case) -> Recording:
    return open_dataset(Path(case.data).expanduser().absolute(), case.reading, with_siblings=True)


def case_name(recording: Recording) -> str:
    """A file called burgers.npy must not pass for the benchmark's own Burgers in a table."""
    return f"{recording.name}-data" if recording.name.lower() in PDES.names() else recording.name


def recorded(name: str, case: Case, scale_name: str, overrides: Overrides, scored: Split, cache: Path) -> Material:
    """Everything is checked here, so that bad data stops the command before any training."""
    recording, tuning = open_case(case), scored == "valid"
    screen(recording, cache)
    name, (whole, rule) = name or case_name(recording), divide(recording, tuning)
    scale = overrides.scale(scale_name, len(recording.grid))
    train = whole["train"].capped(scale.train, scale.window)
    steps = rollout_steps(case.steps or len(whole["test"].frames), scale, overrides)
    steps = len(train.frames) - 1 if tuning else steps
    test = whole[scored].capped(getattr(scale, scored), steps)
    grid = tuple(coarser(points, scale.grid) for points in recording.grid)
    problem = recording.problem().replace(grid=grid, params=_parameters(recording, train))
    # Where most of each frame is strided away, a copy is small and spares every model the reading.
    in_place = all(part.seekable for part in recording.parts) and math.prod(recording.grid) <= 4 * math.prod(grid)

    def source(split: Split, share: Share) -> FileSource:
        return FileSource(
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
            contents=contents(recording, share, [parameter.name for parameter in problem.params], cache),
        )

    used = [f"train on {_taken(train, whole['train'])}", f"{scored} on {_taken(test, whole[scored])}"]
    notes = [f"split: {rule}", "; ".join([*used, _thinned(recording.grid, grid)]), *recording.notes]
    if problem.params:
        notes.append(f"models are given {', '.join(parameter.name for parameter in problem.params)}")
    longest = {split: max(recording.parts[number].frames for number, _ in s.rows) for split, s in whole.items()}
    if len(recording.rows) > 1 and any(longest[split] > len(share.frames) for split, share in whole.items()):
        notes.append("trajectories differ in length, so those of a split all end with its shortest")
    return Material(name, case.label or name, case.group, scale, source("train", train), source(scored, test), notes)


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
