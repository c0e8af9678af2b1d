"""Finding the case, among stored results, whose test set a file holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import UsageError, choose
from bench.core.rollout import fields_per_pass
from bench.core.trajectories import Trajectories
from bench.data.file_source import FileSource
from bench.data.pairing import frames_of
from bench.data.recording import Recording
from bench.data.simulation import Simulation
from bench.data.source import Source
from bench.numerics.grid import CPU
from bench.store.records import TaskRecord
from bench.store.results import Results, Study

SAME = 1e-6  # of the largest value: float32's rounding


@dataclass(frozen=True)
class Match:
    """A case's place in one study, with its training and test sets."""

    study: Study
    case: TaskRecord
    train: Source
    test: Source

    def first_target(self, truth: Recording) -> int:
        """The frame of the file that is step 1. The file may lack the frames before it."""
        return frames_of(truth) - self.case.steps


def _source(stored: dict[str, Any]) -> Source:
    return Simulation.model_validate(stored) if "equations" in stored else FileSource.model_validate(stored)


def matches(truth: Recording, wanted: str | None, results: Results, cache: Path) -> list[Match]:
    """The places of one case in the studies, oldest first. `wanted` names it, where several share the test set."""
    known = []
    for study in sorted(results.studies(), key=lambda study: study.manifest.created):
        for case in study.cases:
            cells = [cell for cell in study.cells.values() if cell.case == case]
            for settings in [result.settings for cell in cells for result in cell.results.values()][:1]:
                known.append(Match(study, case, _source(settings["train"]), _source(settings["test"])))
    wanted = wanted and choose("case in the results", wanted, [match.case.name for match in known])
    found = [
        match
        for match in known
        if match.case.name == (wanted or match.case.name)
        and (len(truth.rows), len(truth.channels), truth.grid)
        == (match.test.count, match.test.problem().channels, match.case.grid)
        and _holds(truth, match.test.open(cache, CPU), match.case.steps)
    ]
    if not found:
        raise UsageError(
            f"{truth.path} is not the test set of {wanted or 'any case'} in {results.folders[0]} (scale "
            f"{results.scale}); export it with `bench data generate`, with the options that `bench run` had"
        )
    if len({(match.train.key, match.test.key) for match in found}) > 1:
        raise UsageError(f"{', '.join(match.case.name for match in found)} share this test set; choose with --pde")
    return [match for match in found if match.case.start == found[-1].case.start]


def _holds(truth: Recording, data: Trajectories, steps: int) -> bool:
    """Whether the file ends with the last `steps` frames of `data`. Labels in a file would prove nothing."""
    frames, block = frames_of(truth), fields_per_pass(truth.grid, CPU, cpu_points=1 << 20)
    if not steps <= frames <= data.frames or any(part.frames != frames for part in truth.parts):
        return False
    for index, row in enumerate(truth.rows):
        for start in range(-steps, 0, block):
            end = min(start + block, 0)
            ours = data.read(index, data.frames + start, data.frames + end)
            theirs = truth.trajectory(row, frames + start, frames + end)
            if not np.abs(ours - theirs).max() <= SAME * np.abs(ours).max():
                return False
    return True
