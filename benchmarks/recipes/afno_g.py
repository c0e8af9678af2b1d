"""AFNO-G beside FNO under `modern`, on the validation data of the problems that it was developed on."""

from validation import arguments, measure

# `sorption`, `gray-scott`, `burgers-forced` and APEBench's scenarios were set aside for the blind test.
OPEN = [
    "burgers",
    "allen-cahn",
    "ks",
    "kdv",
    "euler",
    "lorenz96",
    "ns",
    "swe",
    "cgl",
    "acoustics",
    "kolmogorov",
    "ns-3d",
]

if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    for pde in options.pde or OPEN:
        ours, fno = (measure(options, pde, model, {"recipe": "modern"}) for model in ("afno-g", "fno"))
        ratios = f"{fno['ranked'] / ours['ranked']:.1f} | {ours['seconds'] / fno['seconds']:.1f}"
        print(f"| `{pde}` | {ours['ranked']:.2g} | {fno['ranked']:.2g} | {ratios} |", flush=True)
