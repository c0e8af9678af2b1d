"""bench predict"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, reading


def _number(text: object, option: str) -> float:
    from bench.core.errors import UsageError

    try:
        return float(str(text))
    except ValueError as error:
        raise UsageError(f"{option} takes numbers, not {text!r}") from error


def predict(
    initial: Annotated[Path, typer.Argument(metavar="INITIAL", help="Initial states; of trajectories, frame 0.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="As in `bench run`.")] = None,
    pde: Annotated[
        str | None, typer.Option(metavar="NAME", help="The PDE or data that it was trained on, if there are several.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Weights, in place of the results'.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Which of the trained seeds.")] = 0,
    steps: Annotated[int | None, typer.Option(metavar="N", min=1, help="Predict the next N frames.")] = None,
    times: Annotated[
        str | None, typer.Option(metavar="T[,T]", help="Predict at these times; between frames, AFNO only.")
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A physical parameter. Repeatable.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .h5, .nc, .npy or .npz file.")] = Path("prediction.h5"),
    axes: reading.Axes = None,
    key: reading.Key = None,
    length: reading.Length = None,
    device: options.Device = "auto",
    results: options.Results = options.RESULTS,
) -> None:
    """Roll a trained model out from your own initial states, at their resolution."""
    from bench.cli import display
    from bench.core.errors import UsageError
    from bench.data.export import check_target
    from bench.predictions.predict import initial_states, write_prediction
    from bench.predictions.trained import load
    from bench.system.devices import pick_device

    if (steps is None) == (times is None):
        raise UsageError("give either --steps or --times")
    at = None if times is None else [_number(time, "--times") for time in times.split(",")]
    given = {name.strip(): _number(text, "--param") for name, _, text in (pair.partition("=") for pair in param or ())}
    trained = load(model, pde, seed, results, weights, pick_device(device))
    states = initial_states(initial, reading.parse(axes=axes, key=key, length=length), trained.problem)
    check_target(out, [*states.files, *filter(None, [weights])])
    shape = write_prediction(trained, states, out, steps, at, given)
    display.note(f"{shape} as (trajectory, time, channel, *grid), without the input frame.")
    print(out)
