"""The readings of what the AFNO paper leaves open, on validation data. The one that suits AFNO best is adopted.

A score is the geometric mean of Rel.L2 after one step and at the end of the training window, over the PDEs.
"""

from statistics import geometric_mean

from validation import arguments, measure

WEAK = ["burgers-weak", "allen-cahn-weak"]
MODES = (4, 5)  # "four modes" as 0 to 3, or as 1 to 4 beside the mean
LAYERS = (2, 4)  # its networks are "stacked" layers
BANDS = (2, 4, 8)  # of the weak PDEs' initial states. The paper's amplitude puts its KS on the attractor
RIVALS = ("fno", "uno")


def score(options, pde, model, settings):
    errors = measure(options, pde, model, settings)
    return geometric_mean([errors["one_step"], errors["rollout"]])


def row(name, scores):
    print(f"| {name} | " + " | ".join(f"{value:.2g}" for value in [*scores, geometric_mean(scores)]) + " |", flush=True)
    return geometric_mean(scores)


if __name__ == "__main__":
    options, found = arguments(__doc__).parse_args(), {}

    def attempt(modes, layers):
        reading = {"afno.modes": modes, "afno.layers": layers}
        scores = [score(options, pde, "afno", reading) for pde in options.pde or [*WEAK, "ks", "ns"]]
        found[row(f"{modes} | {layers}", scores)] = reading

    for modes in MODES:
        attempt(modes, LAYERS[0])
    attempt(found[min(found)]["afno.modes"], LAYERS[1])
    # A band changes the task for every model, so it is judged by AFNO's score over its best rival's.
    for band in BANDS:
        tasks = {pde: {f"{pde}.band": band} for pde in WEAK}
        ours = [score(options, pde, "afno", task | found[min(found)]) for pde, task in tasks.items()]
        theirs = [min(score(options, pde, rival, task) for rival in RIVALS) for pde, task in tasks.items()]
        row(band, [own / other for own, other in zip(ours, theirs, strict=True)])
