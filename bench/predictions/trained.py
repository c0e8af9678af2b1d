"""Trained models, from the weights behind a stored result or from a file."""

from pathlib import Path

import torch

from bench.core.errors import UsageError, choose
from bench.core.model import Model
from bench.core.registry import MODELS, PDES
from bench.store.results import Results
from bench.system.cache import Entry, default_cache
from bench.training import weights


def load(
    model: str | None, case: str | None, seed: int, folder: Path, file: Path | None, device: torch.device
) -> Model:
    """`model` may itself be the file. A user's own class is loaded only where the caller names it."""
    if model and model.endswith(f".{weights.FILE}"):
        file, model = Path(model), None
    if file:
        return weights.load(file, device, model)[0]
    if not model:
        raise UsageError("name a trained model with --model, or give --weights")
    return weights.load(find_weights(model, case, seed, folder), device, model if ":" in model else None)[0]


def find_weights(model: str, case: str | None, seed: int, folder: Path) -> Path:
    """The weights of `model` on `case` in what was last run. The case may be left out if there is only one."""
    results = Results([folder])
    found = sorted(results.studies(), key=lambda study: study.manifest is results.latest)  # the last run wins
    cells = {place: cell for study in found for place, cell in study.cells.items() if cell.results}
    own = MODELS.get(model) if ":" in model else None
    model = choose("trained model", own.name if own else model, {name for _, name in cells})
    cases = sorted(name for name, trained in cells if trained == model)
    if case is None and len(cases) > 1:
        raise UsageError(f"{model} was trained on {', '.join(cases)}; name one as the PDE")
    case = case or cases[0]
    cell = cells[choose(f"PDE for {model}", PDES.get(case).name if ":" in case else case, cases), model]
    if seed not in cell.results:
        raise UsageError(f"{model} on {case} has seeds {', '.join(map(str, cell.results))}, not {seed}")
    if not (entry := cell.results[seed].weights):
        raise UsageError(f"{model} has no weights, since it was not trained here")
    if (path := Entry(default_cache() / "weights" / entry).find(weights.FILE)) is None:
        raise UsageError(
            f"the weights of {model} on {case} are not in the cache; run it again with a new --results folder"
        )
    if own and cell.results[seed].settings["version"] != own.version:
        raise UsageError(
            f"the code of {model} has changed since it was trained on {case}; run it again, or use the old weights "
            f"with the new code by giving --weights {path}"
        )
    return path
