"""What a prediction starts from, read from a user's file: the last frames, the inputs and the mask."""

import math
import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError, unknown
from bench.core.problem import AXES, Problem
from bench.core.trajectories import Array
from bench.data.pairing import frames_of
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Role
from bench.data.recording import Recording, open_dataset


@dataclass(frozen=True)
class InitialStates:
    """A file, checked against the problem that a model was trained on.

    Attributes:
        start: the frame to predict from. The model's history ends there.
        names: for "static" and "forcing", the file's channels in the order in which the model takes them.
    """

    recording: Recording
    problem: Problem
    start: int
    names: Mapping[Role, list[str]]

    def read(self, part: int, rows: range, steps: int) -> tuple[Array, dict[str, Array]]:
        """u0 and the keywords that `Model.rollout` takes for so many steps."""
        recording, start, now = self.recording, self.start, range(self.start, self.start + 1)
        fields = {"u0": recording.read(part, rows, range(start + 1 - self.problem.history, start + 1))}
        times: dict[Role, range] = {"static": now, "forcing": range(start, start + steps + 1)}
        for role, frames in times.items():
            if order := [recording.named(role).index(name) for name in self.names[role]]:
                fields[role] = recording.read(part, rows, frames, role)[:, :, order]
        mask = self.mask(part, rows)
        for name, values in fields.items():
            if not (np.isfinite(values) | (~mask[:, None, None] if self.problem.mask else False)).all():
                what = "the initial states" if name == "u0" else f"the {name} fields"
                raise UsageError(f"{what} in {recording.parts[part].path} hold NaN or infinite values")
        u0 = fields.pop("u0")
        fields |= {"static": fields["static"][:, 0]} if "static" in fields else {}
        return u0 if self.problem.history > 1 else u0[:, 0], fields | ({"mask": mask} if self.problem.mask else {})

    def mask(self, part: int, rows: range) -> Array:
        """True where a cell holds data, (trajectory, *grid)."""
        masked = self.recording.with_inputs((), (), masked=True)
        return masked.read(part, rows, range(self.start, self.start + 1), "mask")[:, 0, 0]

    def parameters(self, given: Mapping[str, float]) -> Array:
        """(trajectory, parameter): given, else from the file, else the one value of training."""
        states = self.recording
        for name in given.keys() - (known := {parameter.name for parameter in self.problem.params}):
            raise unknown("parameter", name, known)
        values = np.empty((len(states.rows), len(self.problem.params)))
        for column, parameter in zip(values.T, self.problem.params, strict=True):
            name = parameter.name
            if name not in given and name in states.params:
                column[:] = np.concatenate(states.params[name])
            elif name in given or not parameter.varies:
                column[:] = given.get(name, parameter.value)
            else:
                raise UsageError(f"{name} varied in training, so the model needs it; give --param {name}=VALUE")
            if not np.isfinite(column).all() or (parameter.log and column.min() <= 0):
                raise UsageError(f"{name} must be finite{' and positive' if parameter.log else ''} for this model")
        return values


def initial_states(path: Path, reading: ReadOptions, problem: Problem, start: int | None, steps: int) -> InitialStates:
    """Open a file for a prediction of `steps` frames, and refuse it if it lacks anything that the model needs."""
    states, names = _with_inputs(path, reading, problem)
    if (len(states.channels), len(states.grid)) != (problem.channels, problem.dims):
        raise UsageError(
            f"the model takes {problem.channels} channels in {problem.dims}D, and {path} was read as "
            f"{len(states.channels)} in {len(states.grid)}D; check --axes and --key"
        )
    for stated, trained in zip(states.stated_lengths, problem.lengths, strict=True):
        if stated and not math.isclose(stated, trained, rel_tol=1e-3):
            raise UsageError(
                f"the model knows a box of {trained:g}, and {path} has {stated:g}; --length overrides that"
            )
    found = InitialStates(states, problem, problem.history - 1 if start is None else start, names)
    _check_frames(found, steps)
    if problem.mask and not _has_mask(found):
        raise UsageError(f"the model was trained with masked cells, and {path} has none; mark them with NaN")
    return found


def _open(path: Path, reading: ReadOptions, problem: Problem) -> Recording:
    """An array that states no axes is (batch, [time,] channel, *grid); batch, or a single channel, may be left out."""
    space, single = AXES[: problem.dims], problem.channels == 1
    if problem.history > 1:
        usual = [f"t{space}", f"nt{space}"] if single else [f"tc{space}"]
    else:
        usual = [space, ("n" if single else "c") + space, f"nc{space}"]
    wraps = "".join(axis for axis, periodic in zip(space, problem.periodic, strict=True) if periodic)
    return open_dataset(path, reading.replace(periodic=wraps or False), [*usual, f"ntc{space}"])


def _spellings(given: tuple[str, ...], trained: tuple[str, ...]) -> list[tuple[str, ...]]:
    """What to ask the reader for: the channels, the arrays that hold several of them, or nothing if it has neither."""
    arrays = tuple(dict.fromkeys(re.sub(r"_\d+$", "", name) for name in trained))
    return [given] if given else list(dict.fromkeys([trained, arrays, ()]))


def _with_inputs(path: Path, reading: ReadOptions, problem: Problem) -> tuple[Recording, dict[Role, list[str]]]:
    """Inputs have the names that they had in training, unless --static and --forcing name others, in their order."""
    trained: dict[Role, tuple[str, ...]] = {"static": problem.static, "forcing": problem.forcing}
    *attempts, last = product(*(_spellings(getattr(reading, role), names) for role, names in trained.items()))
    for static, forcing in (*attempts, last):
        with suppress(UsageError) if (static, forcing) != last else nullcontext():
            states = _open(path, reading.replace(static=static or ("none",), forcing=forcing), problem)
            break
    names = {}
    for role, wanted in trained.items():
        held, pairs = states.named(role), list(zip(states.stored.names, states.stored.arrays, strict=True))
        chosen = [name for word in getattr(reading, role) for name, array in pairs if word in (name, array)]
        names[role] = (chosen or list(wanted)) if wanted else []
        if len(names[role]) != len(wanted) or not set(names[role]) <= set(held):
            raise UsageError(
                f"the model needs the {role} field {', '.join(wanted)}, which {path} lacks; add it beside the "
                f"states, or name what stands for it with --{role}"
            )
    return states, names


def _check_frames(states: InitialStates, steps: int) -> None:
    recording, history, start = states.recording, states.problem.history, states.start
    if start < history - 1:
        raise UsageError(f"the model starts from {history} frames, so --start must be at least {history - 1}")
    held = min(item.sizes["t"] for part in recording.parts for item in part.fields if item.role == "state")
    if held <= start:
        needs = f"the model starts from {history} frames" if start < history else f"--start needs {start + 1} frames"
        raise UsageError(f"{needs}, and {recording.path} has {held} in a trajectory; check --axes")
    if states.problem.forcing and frames_of(recording) <= start + steps:
        raise UsageError(
            f"{steps} steps need the forcing at frames {start} to {start + steps}, and {recording.path} ends at "
            f"frame {frames_of(recording) - 1}"
        )


def _has_mask(states: InitialStates) -> bool:
    recording = states.recording
    stored = any(item.role == "mask" for item in recording.parts[0].fields)
    return stored or not all(states.mask(part, range(row, row + 1)).all() for part, row in recording.rows)
