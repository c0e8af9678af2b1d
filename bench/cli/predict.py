"""bench predict"""

import math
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
    initial: Annotated[
        Path, typer.Argument(metavar="INITIAL", help="Initial states; of trajectories, the first frames.")
    ],
    model: options.TrainedModel = None,
    pde: options.TrainedPde = None,
    weights: options.Weights = None,
    seed: options.TrainedSeed = 0,
    steps: Annotated[int | None, typer.Option(metavar="N", min=1, help="Predict the next N frames.")] = None,
    times: Annotated[
        str | None, typer.Option(metavar="T[,T]", help="Predict at these times; between frames, AFNO only.")
    ] = None,
    start: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The frame to predict from. [default: the first after the history]"),
    ] = None,
    members: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Roll a stochastic model out N times from each state.")
    ] = None,
    noise_seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=2**32 - 1, help="Of the model's random numbers. [default: --seed]"),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A physical parameter. Repeatable.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .h5, .nc, .npy or .npz file.")] = Path("prediction.h5"),
    axes: reading.Axes = None,
    key: reading.Key = None,
    static: reading.Static = None,
    forcing: reading.Forcing = None,
    length: reading.Length = None,
    device: options.Device = "auto",
    results: options.Results = options.RESULTS,
) -> None:
    """Roll a trained model out from your own initial states, at their resolution."""
    from bench.cli import display
    from bench.core.errors import UsageError
    from bench.core.prediction import frame_positions
    from bench.data.export import check_target
    from bench.experiment import limits
    from bench.predictions.initial import initial_states
    from bench.predictions.predict import write_prediction
    from bench.predictions.trained import load
    from bench.system.devices import pick_device

    if (steps is None) == (times is None):
        raise UsageError("give either --steps or --times")
    at = None if times is None else [_number(time, "--times") for time in times.split(",")]
    given = {name.strip(): _number(text, "--param") for name, _, text in (pair.partition("=") for pair in param or ())}
    trained = load(model, pde, seed, results, weights, pick_device(device))
    positions = frame_positions(steps, at, trained.problem.dt)
    limits.check_settings({"rollout": positions[-1], "members": members})
    how = reading.parse(axes=axes, key=key, static=static, forcing=forcing, length=length)
    states = initial_states(initial, how, trained.problem, start, math.ceil(positions[-1]))
    check_target(out, [*states.recording.files, *filter(None, [weights])])
    shape = write_prediction(
        trained, states, out, positions, given, members, seed if noise_seed is None else noise_seed
    )
    order = f"(trajectory, {'member, ' if members else ''}time, channel, *grid)"
    display.note(f"{shape} as {order}, without the input frame{f' {states.start}' if states.start else ''}.")
    print(out)
