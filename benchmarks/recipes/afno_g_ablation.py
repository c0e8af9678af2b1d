"""AFNO-G without one part at a time, on validation data of a problem that the part is meant for, in short runs."""

from pathlib import Path
from unittest.mock import patch

from bench.models.afno_g import field, model, symbols

FURTHER = Path(__file__).with_name("further_problems.py")


def held(weight):
    """AFNO-G with a weight that stays at zero, where it starts."""

    class Held(model.AFNOG):
        name = f"without-{weight.replace('.', '-')}"
        predicts = "increment"

        def __init__(self, problem, options):
            super().__init__(problem, options)
            self.get_parameter(weight).requires_grad_(False)

    return Held


Rate, Coupling, Source = held("field.rate"), held("field.coupling"), held("field.source")
Offsets, Reflection = held("field.products.offsets"), held("reflection")


class AllModes(model.AFNOG):
    name = "all-modes"

    def fit(self, pairs):
        super().fit(pairs)
        self.field.symbols.seen.fill_(1)


class Unbounded(model.AFNOG):
    name = "unbounded"

    def fit(self, pairs):
        with patch.object(symbols, "GAIN", 1e9):
            super().fit(pairs)

    def advancer(self, params, frames=1.0):
        return patch.object(field, "BOUND", 1e30)(super().advancer(params, frames))


# The part, the problem with its settings, and the class or the options that leave the part out.
PARTS = [
    ("Λ", "burgers", {}, "Rate"),
    ("K", "euler", {}, "Coupling"),
    ("S", "ns", {"steps": 300}, "Source"),
    ("The gated layer", "euler", {}, {"afno-g.gates": 0}),
    ("The bounds", "euler", {}, "Unbounded"),
    ("Position and parameters in g", f"{FURTHER}:CahnHilliard", {}, "Offsets"),
    ("Learned reflections", "acoustics", {"steps": 300}, "Reflection"),
    ("Fading of unseen modes", "ks", {}, "AllModes"),
    ("Noise on the inputs", "ks", {}, {"afno-g.noisy_share": 0}),
]

if __name__ == "__main__":
    from validation import arguments, measure

    options = arguments(__doc__).parse_args()
    for part, pde, settings, without in PARTS:
        if options.pde and pde not in options.pde:
            continue
        settings = {"recipe": "modern", "steps": 500} | settings
        lesser = (f"{__file__}:{without}", settings) if isinstance(without, str) else ("afno-g", settings | without)
        whole, rest = (measure(options, pde, *one)["ranked"] for one in (("afno-g", settings), lesser))
        print(f"| {part} | `{pde.rpartition(':')[2]}` | {whole:.2g} | {rest:.2g} |", flush=True)
