"""Finding the weights behind a stored result."""

from pathlib import Path

from bench.core.cache import Entry, default_cache
from bench.core.errors import UsageError, choose
from bench.core.registry import MODELS, PDES
from bench.study.results import Results
from bench.study.suite import built_in
from bench.training import weights


def find_weights(model: str, case: str | None, seed: int, folder: Path) -> Path:
    """The weights of `model` on `case` in what was last run. The case may be left out if there is only one."""
    results = Results([folder])
    cells = {}
    for name in [*built_in(), results.latest.study]:
        if study := results.study(name):
            cells |= {place: cell for place, cell in study.cells.items() if cell.results}
    model = choose("trained model", MODELS.get(model).name if ":" in model else model, {name for _, name in cells})
    cases = sorted(name for name, trained in cells if trained == model)
    if case is None and len(cases) > 1:
        raise UsageError(f"{model} was trained on {', '.join(cases)}; name one as the PDE")
    case = case or cases[0]
    cell = cells[choose(f"PDE for {model}", PDES.get(case).name if ".py:" in case else case, cases), model]
    if seed not in cell.results:
        raise UsageError(f"{model} on {case} has seeds {', '.join(map(str, cell.results))}, not {seed}")
    if not (entry := cell.results[seed].weights):
        raise UsageError(f"{model} has no weights; bench.build_model makes it")
    if (path := Entry(default_cache() / "weights" / entry).find(weights.FILE)) is None:
        raise UsageError(
            f"the weights of {model} on {case} are not in the cache; run it again with a new --results folder"
        )
    return path
