"""bench export"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options


def export(
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    model: options.TrainedModel = None,
    pde: options.TrainedPde = None,
    weights: options.Weights = None,
    seed: options.TrainedSeed = 0,
    results: options.Results = options.RESULTS,
) -> None:
    """Write a trained model's step as ONNX, in physical units, and check it against torch."""
    from bench.cli import display
    from bench.data.export import check_target
    from bench.predictions import onnx_export
    from bench.predictions.trained import load
    from bench.system.devices import pick_device

    check_target(out, filter(None, [weights]), [".onnx"])
    paths, gap, any_batch = onnx_export.export(load(model, pde, seed, results, weights, pick_device("cpu")), out)
    display.note(f"ONNX Runtime agrees with torch to {gap:.0e} of the data's spread.")
    if not any_batch:
        display.note("The model's code fixes the size of its batch, which is 1 here.")
    if len(paths) > 1:
        display.note(f"The model keeps a state. Take the first step with {paths[0]}, and the others with {paths[1]}.")
    print(*paths, sep="\n")
