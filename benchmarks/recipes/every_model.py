"""Each model's validation error under `modern`, and how far that is under its published test error under `paper`."""

from pathlib import Path
from statistics import geometric_mean

from validation import PDES, arguments, measure

from bench.store.results import Results

MODELS = ["fno", "uno", "pino", "wno", "mno", "litefno", "freqmoe"]
PUBLISHED = Path(__file__).parents[2] / "results" / "published" / "quick"

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--model", action="append", help="by default those that put out the whole state, but deeponet")
    options, gains = parser.parse_args(), []
    pdes, cells = options.pde or PDES, Results([PUBLISHED]).study("long-horizon").cells
    still = {pde: measure(options, pde, "persistence", {})["one_step"] for pde in pdes}
    for model in options.model or MODELS:
        found = {pde: measure(options, pde, model, {"recipe": "modern"}) for pde in pdes}
        before = {pde: cells[pde, model].curve("rel_l2")[:, cells[pde, model].case.window - 1].mean() for pde in pdes}
        gains.append(geometric_mean(before[pde] / found[pde]["rollout"] for pde in pdes))
        losses = [pde for pde in pdes if not found[pde]["one_step"] < still[pde]]
        row = [f"`{model}`", *(f"{found[pde]['rollout']:.2g}" for pde in pdes), f"{gains[-1]:.1f}", ", ".join(losses)]
        print("|", " | ".join(row), "|", flush=True)
    print(f"Geometric mean of the gains: {geometric_mean(gains):.1f}")
