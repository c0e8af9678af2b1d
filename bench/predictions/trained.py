"""Trained models, from the weights behind a stored result or from a file."""

from pathlib import Path

import torch

from bench.core.errors import UsageError, brief, choose
from bench.core.model import Model
from bench.core.registry import MODELS, PDES, Plugin
from bench.store.results import Cell, Results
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
    return weights.load(find_weights(model, case, seed, folder), device, _class_in(model))[0]


def _class_in(model: str) -> str | None:
    """The class that a name such as net.py:UNet[lr=0.003] gives, without the row's settings."""
    return reference if ":" in (reference := model.partition("[")[0]) and "@" not in Path(reference).name else None


def _cell(results: Results, model: str, own: Plugin[Model] | None, case: str | None) -> Cell:
    """Names are those of the CSV tables. What tells namesakes apart may be left out where only one fits."""
    studies = sorted(results.studies(), key=lambda study: study.manifest is not results.latest)  # the last run wins
    cells = [cell for study in studies for cell in study.cells.values() if cell.results]
    wanted = own.name if own else model
    wanted = choose("trained model", wanted, {name for c in cells for name in (c.model.name, c.planned.model)})
    cells = [cell for cell in cells if wanted in (cell.model.name, cell.planned.model)]
    cells = [cell for cell in cells if own and cell.model.origin == own.origin] or cells
    if case:
        pde = PDES.get(case) if ":" in case and "@" not in case else None
        names = {name for cell in cells for name in (cell.case.name, cell.planned.case)}
        case = choose(f"PDE for {wanted}", pde.name if pde else case, names)
        cells = [c for c in cells if c.case.name == case] or [c for c in cells if c.planned.case == case]
        cells = [cell for cell in cells if pde and cell.case.origin == pde.origin] or cells
    if len(cases := sorted({cell.case.name for cell in cells})) > 1:
        raise UsageError(f"{wanted} was trained on {brief(', '.join(cases))}; name one as the PDE")
    settings = model.partition("[")[2]
    fitting = [cell for cell in cells if cell.model.name.partition("[")[2] == settings]
    rows = list(dict.fromkeys(cell.model.name for cell in fitting or cells))
    if (len(rows) > 1 and wanted not in rows) or (settings and not fitting):
        raise UsageError(f"{wanted} was trained on {cases[0]} as {brief(', '.join(rows))}; name one of these")
    return min(fitting or cells, key=lambda cell: cell.model.name != wanted)


def find_weights(model: str, case: str | None, seed: int, folder: Path) -> Path:
    """The weights of `model` on `case` in what was last run. The case may be left out if there is only one."""
    own = MODELS.get(reference) if (reference := _class_in(model)) else None
    cell = _cell(Results([folder]), model, own, case)
    model, case = cell.model.name, cell.case.name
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
