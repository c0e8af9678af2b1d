"""Results as one DataFrame."""

import numpy as np
import pandas as pd

from bench.report.measures import COSTS, TRAINING_WORK, rank_step
from bench.report.scope import Selection, contests_of
from bench.store.results import Cell, Results


def _rows(study: str, cell: Cell) -> pd.DataFrame:
    steps, metrics = cell.case.steps, dict.fromkeys(key for result in cell.results.values() for key in result.metrics)
    names = {"study": study, "pde": cell.case.name, "model": cell.model.name}
    places = {"seed": np.repeat(list(cell.results), steps), "step": np.tile(np.arange(1, steps + 1), len(cell.results))}
    run = {"role": cell.model.role, "rank_step": rank_step(cell.case)}
    costs = {cost.key: np.repeat(cost.read(cell), steps) for cost in (*COSTS, *TRAINING_WORK)}
    return pd.DataFrame({**names, **places, **{key: cell.curve(key).ravel() for key in metrics}, **run, **costs})


def tidy(results: Results, selection: Selection) -> pd.DataFrame:
    """A row for each study, pde, model, seed and step."""
    contests = [contest for study in results.studies() for contest in contests_of(study, selection)]
    frames = [_rows(contest.study.manifest.study, cell) for contest in contests for cell in contest.cells.values()]
    empty = pd.DataFrame(columns=["study", "pde", "model", "seed", "step"])
    return pd.concat(frames, ignore_index=True) if frames else empty
