"""bench score"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, reading

SHOWN = ("rel_l2", "rel_h1", "rmse", "mae", "max_error", "nrmse", "vrmse", "correlation", "diverged")
HOLDERS = {"both": "both files start", "truth": "only the truth starts", "prediction": "only the prediction starts"}


def score(
    prediction: Annotated[Path, typer.Argument(metavar="PREDICTION", help="(trajectory, time, channel, *grid).")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="Such as the file of `bench data generate`.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every metric at every step.")] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Add the prediction to the tables as this model.")
    ] = None,
    pde: Annotated[str | None, typer.Option(metavar="NAME", help="Its case, if several share the test set.")] = None,
    input_frame: Annotated[
        str | None,
        typer.Option(metavar="both|truth|prediction|neither", help="Which files start with the input frame."),
    ] = None,
    axes: reading.Axes = None,
    key: reading.Key = None,
    truth_axes: reading.Axes = None,
    truth_key: reading.Key = None,
    length: reading.Length = None,
    periodic: reading.Periodic = None,
    periodic_in: reading.PeriodicIn = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Score predictions made in any framework. --axes and --key are the prediction's."""
    from bench.cli import display
    from bench.data.export import check_target
    from bench.data.pairing import pair
    from bench.predictions import outside
    from bench.store.results import command_line
    from bench.system.cache import default_cache
    from bench.system.devices import computing
    from bench.system.files import write_text

    of_truth = reading.parse(periodic, periodic_in, axes=truth_axes, key=truth_key, length=length)
    matched = pair(prediction, truth, reading.parse(axes=axes, key=key), of_truth, input_frame)
    if out:
        check_target(out, [*matched.prediction.files, *matched.truth.files], [".csv"])
    with computing(1):  # more threads gain little on these small blocks, and stall when the machine is busy
        errors = outside.errors(matched)
        case = None if name is None else outside.add_to_tables(matched, name, pde, results, default_cache())
    holders = HOLDERS.get(matched.input_frame, "neither file starts")
    display.note(f"{len(matched.truth.rows)} trajectories, {matched.steps} steps; {holders} with the input frame.")
    for note in matched.truth.notes:
        if "time step" not in note:  # no metric depends on it
            display.note(f"{truth}: {note}")
    marks = [step for power in range(6) for step in (10**power, 2 * 10**power, 5 * 10**power) if step < matched.steps]
    rows = {str(step): errors.loc[step] for step in (*marks, matched.steps)} | {"mean": errors.mean()}
    display.table("", ("step", *SHOWN), [[step, *(f"{row[k]:.3e}" for k in SHOWN)] for step, row in rows.items()], 1)
    if out:
        write_text(out, errors.to_csv(lineterminator="\n"))
        display.note(f"Wrote {out}.")
    if case:
        shown = command_line(["table", "--table", "long-horizon"], results)
        display.note(f"Added {name} on {case.name} to {results}. For its table: `{shown}`")
