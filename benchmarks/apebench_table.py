"""The table of docs/apebench.md, from the published results and from the figures that others printed."""

from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

from bench.store.results import Results

PUBLISHED = Path(__file__).parents[1] / "results/published"
SCENARIOS = {"dispersion": "Dispersion", "burgers": "Burgers", "kdv": "KdV", "ks": "KS"}
# Read from the broad comparison of arXiv 2411.00180, to about 0.003.
PRINTED = {
    "conv": (0.033, 0.026, 0.122, 0.269),
    "res": (0.042, 0.013, 0.877, 0.261),
    "unet": (0.085, 0.065, 0.096, 0.194),
    "dil": (0.070, 0.057, 0.077, 0.157),
    "fno": (0.039, 0.070, 0.210, 0.539),
}
LEFT_OUT = ("res", "kdv")  # its published range reaches past 1


@cache
def study(folder):
    return Results([PUBLISHED / folder]).study("long-horizon")


def cells(folder, network, scenario):
    """One for each setting that the network was run with."""
    found = study(folder).cells.values()
    place = f"apebench-{scenario}", f"apebench-{network}"
    return [cell for cell in found if (cell.case.name, cell.model.base) == place and cell.results]


def validation_error(cell):
    (key,) = cell.stores
    return cell.stores[key].arrays(key, "history")["history"][-1, 2]


def scores(cell):
    return sorted(cell.scalars("summary", "gmean100"))


if __name__ == "__main__":
    ratios = []
    print("| Scenario | Network | Published | Here | Its seeds | Here / published | `modern` | `modern` / published |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for place, (scenario, label) in enumerate(SCENARIOS.items()):
        for network, row in PRINTED.items():
            seeds = scores(*cells("apebench", network, scenario))
            chosen = min(cells("apebench-modern", network, scenario), key=validation_error)
            (modern,) = scores(chosen)
            here, gain = median(seeds) / row[place], modern / row[place]
            shown = f"{here:.2f}" if abs(here - 1) <= 0.25 else f"**{here:.2f}**"
            words = [label, network, f"{row[place]:.3f}", f"{median(seeds):.3f}", f"{seeds[0]:.3f}–{seeds[-1]:.3f}"]
            print("|", " | ".join([*words, shown, f"{modern:.2g}{' n' * bool(chosen.own)}", f"{gain:.2g}"]), "|")
            ratios += [(here, gain)] * ((network, scenario) != LEFT_OUT)
    within, means = sum(abs(here - 1) <= 0.25 for here, _ in ratios), map(geometric_mean, zip(*ratios, strict=True))
    print(f"\n{within} of {len(ratios)} within 25 %; geometric means", *(f"{mean:.2f}" for mean in means))
