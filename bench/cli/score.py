"""bench score"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options, reading

if TYPE_CHECKING:
    from pandas import DataFrame

    from bench.data.pairing import Pair

SHOWN = ("rel_l2", "rel_h1", "rmse", "mae", "max_error", "nrmse", "vrmse", "correlation", "diverged")
HOLDERS = {"both": "both files start", "truth": "only the truth starts", "prediction": "only the prediction starts"}


def score(
    prediction: Annotated[
        Path, typer.Argument(metavar="PREDICTION", help="(trajectory, [member,] time, channel, *grid).")
    ],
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
    start: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="The frame of the truth that is the input, after a history. [default: 0]"
        ),
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="Score by your own metric too. Repeatable.")
    ] = None,
    axes: reading.Axes = None,
    key: reading.Key = None,
    truth_axes: reading.Axes = None,
    truth_key: reading.Key = None,
    static: reading.Static = None,
    forcing: reading.Forcing = None,
    length: reading.Length = None,
    periodic: reading.Periodic = None,
    periodic_in: reading.PeriodicIn = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Score predictions made in any framework. --axes and --key are the prediction's; m is an axis of members."""
    from bench.cli import display
    from bench.data.export import check_target
    from bench.data.pairing import open_truth, pair
    from bench.evaluation.given import by_step
    from bench.predictions import outside
    from bench.predictions.matching import matches
    from bench.store.results import Results, command_line
    from bench.system.cache import default_cache
    from bench.system.devices import computing
    from bench.system.files import write_text

    cache, found = default_cache(), []
    of_truth = {"axes": truth_axes, "key": truth_key, "static": static, "forcing": forcing, "length": length}
    true = open_truth(truth, reading.parse(periodic, periodic_in, **of_truth), cache)
    if name is not None:
        outside.check_name(name)
        outside.check_name(name, found := matches(true, pde, Results([results]), cache))
    usual_start = max(0, found[0].first_target(true) - 1) if found else 0
    matched = pair(prediction, reading.parse(axes=axes, key=key), true, input_frame, start, usual_start)
    if out:
        check_target(out, [*matched.prediction.files, *true.files], [".csv"])
    with computing(1):  # more threads gain little on these small blocks, and stall when the machine is busy
        if name is None:
            evaluation = outside.errors(matched, metric or ())
        else:
            evaluation = outside.add_to_tables(matched, name, found, metric or (), results, cache)
    _describe(matched)
    for failed, cause in evaluation.metric_failures.items():
        display.note(f"The metric {failed} failed, and is left empty: {cause}")
    _show(errors := by_step(evaluation.curves))
    if out:
        write_text(out, errors.to_csv(lineterminator="\n"))
        display.note(f"Wrote {out}.")
    if found:
        shown = command_line(["table", "--table", "long-horizon"], results)
        display.note(f"Added {name} on {found[0].case.name} to {results}. For its table: `{shown}`")


def _describe(matched: Pair) -> None:
    """Say how the files were read."""
    from bench.cli import display

    truth, members = matched.truth, len(matched.members)
    sizes = [f"{len(truth.rows)} trajectories", *([f"{members} members"] if members > 1 else [])]
    if matched.start:
        first = f"step 1 is frame {matched.first_target} of the truth"
    else:
        first = f"{HOLDERS.get(matched.input_frame, 'neither file starts')} with the input frame"
    display.note(f"{', '.join(sizes)}, {matched.steps} steps; {first}.")
    if left_out := [*truth.named("static"), *truth.named("forcing"), *(["masked cells"] if truth.masked else [])]:
        display.note(f"Not scored: {', '.join(left_out)}.")
    for note in truth.notes:
        if "time step" not in note:  # no metric depends on it
            display.note(f"{truth.path}: {note}")


def _show(errors: DataFrame) -> None:
    from bench.cli import display
    from bench.evaluation.names import ENSEMBLE, METRICS, round_steps

    keys = [*SHOWN, *(key for key in errors if key in ENSEMBLE or key not in METRICS)]
    rows = {str(step): errors.loc[step] for step in round_steps(len(errors))} | {"mean": errors.mean()}
    display.table("", ("step", *keys), [[step, *(f"{row[key]:.3e}" for key in keys)] for step, row in rows.items()], 1)
