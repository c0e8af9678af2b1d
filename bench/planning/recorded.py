"""From a case that names a user's data to the sources that a scale takes from it."""

import sys
from pathlib import Path

from bench.core.errors import UsageError
from bench.core.trajectories import Split
from bench.data.selection import Caps, open_data, select
from bench.planning.cases import Material, rollout_steps
from bench.planning.overrides import Overrides
from bench.planning.suite import Case


def recorded(name: str, case: Case, scale_name: str, overrides: Overrides, scored: Split, cache: Path) -> Material:
    recording = open_data(case.data, case.reading)
    scale = overrides.scale(scale_name, len(recording.grid))
    rollout = rollout_steps(case.steps or sys.maxsize, scale, overrides)
    caps = Caps(scale.train, scale.valid, scale.test, scale.grid, scale.window, rollout)
    data = select(recording, caps, cache, name, tuning=scored == "valid")
    if (test := data.valid if scored == "valid" else data.test) is None:
        raise UsageError(f"{case.data} has too few frames to spare any for validation")
    return Material(data.name, case.label or data.name, case.group, scale, data.train, test, data.notes)
