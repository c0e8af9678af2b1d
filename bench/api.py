"""The Python interface."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd
import torch
from torch import Tensor

from bench.core.errors import UsageError, choose
from bench.core.metric import Metric
from bench.core.model import Model
from bench.core.problem import Parameter, Problem
from bench.core.registry import MODELS, PDES, equation
from bench.data.in_memory import as_path
from bench.data.readers.options import ReadOptions
from bench.data.simulation import Simulation
from bench.evaluation.given import as_field, score_tensors
from bench.evaluation.own_metrics import own_metrics
from bench.experiment.overrides import scales
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.predictions import trained
from bench.solvers import solving
from bench.system.cache import default_cache
from bench.system.devices import pick_device

T = TypeVar("T")


def _per_axis(name: str, value: T | Sequence[T], dims: int) -> tuple[T, ...]:
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * dims
    if len(values) != dims:
        raise UsageError(f"{name} needs one value, or one for each of the {dims} axes")
    return cast(tuple[T, ...], values)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    listed = list(names) if isinstance(names, list | tuple) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise UsageError("name models and PDEs by strings, such as 'file.py:Name', so that workers can load them")
    return cast(list[str], listed)


def solve(pde: str, u0: Tensor, frames: int, *, inputs: Mapping[str, Any] | None = None, **values: Any) -> Tensor:
    """u0 and the next `frames` frames, as (batch, time, channel, *grid), on u0's grid, precision and device.

    A spectral PDE's time step is halved until that changes nothing, unless `substeps` fixes it. Any other
    simulator takes its `substeps` as they are.

    Args:
        pde: a built-in problem, or a class as file.py:Name.
        u0: (batch, channel, *grid).
        inputs: the problem's input fields by name: a static field or the mask as (batch, *grid), and a forcing as
            (batch, frames + 1, *grid). Without the batch axis, one serves all.
        values: `dt`, `length` and the coefficients; the protocol's stand for those not given.
    """
    return solving.solve(_listed(pde)[0], torch.as_tensor(u0), frames, inputs or {}, values)


def build_model(
    name: str,
    *,
    channels: int | None = None,
    grid: Sequence[int] | None = None,
    pde: str | None = None,
    dt: float | None = None,
    length: float | Sequence[float] | None = None,
    periodic: bool | Sequence[bool] | None = None,
    params: Mapping[str, float] | None = None,
    history: int = 1,
    static: str | Sequence[str] | None = None,
    forcing: str | Sequence[str] | None = None,
    mask: bool | None = None,
    scale: str = "paper",
    **options: Any,
) -> Model:
    """An untrained model, with the sizes of `scale` unless `options` change them.

    Give `channels` and `grid`, or a `pde`, whose protocol then supplies all that is not given.

    Args:
        name: a built-in model, or a class as file.py:Name.
        channels, dt: the number of fields that it predicts, and the time between frames (1).
        grid, length, periodic: for each of one to three axes its points, its size (1), and whether it wraps (it does).
        params: the physical parameters that the model is conditioned on, with their default values.
        history: how many frames it starts from.
        static, forcing: the names of its input fields that stay fixed, and of those that change in time.
        mask: whether some cells hold no data.
        options: the model's own, as `width=64`; `bench list models` names them.

    Returns:
        A `Model`. Calling it on (batch, channel, *grid) gives the next frame with gradient; `rollout` gives many.
    """
    plugin, params = MODELS.get(*_listed(name)), params or {}
    if not isinstance(params, Mapping):
        raise UsageError("params gives each parameter a default value, as in {'nu': 0.01}")
    known: dict[str, Any] = {"dt": 1.0}
    if pde is not None:
        given = {key: value for key, value in {"dt": dt, "length": length}.items() if value is not None}
        points = scales()["paper"][f"{PDES.get(pde).cls.dims}d"]["grid"]
        solved = equation(pde, {**given, **params}, with_variants=False)
        source = Simulation(name=pde, split="train", count=1, steps=1, equations=(solved,), points=points)
        known = dict(source.problem())
    known |= {key: value for key, value in {"channels": channels, "grid": grid, "dt": dt}.items() if value is not None}
    if not isinstance(known.get("grid"), Sequence) or "channels" not in known:
        raise UsageError("build_model needs channels= and grid=(points, ...), or pde=")
    dims = len(known["grid"])
    if pde is not None and (known["channels"], dims) != (len((cls := PDES.get(pde).cls).channels), cls.dims):
        raise UsageError(f"{pde} has {len(cls.channels)} channels and {cls.dims} axes")
    if length is not None or pde is None:
        known["lengths"] = _per_axis("length", 1.0 if length is None else length, dims)
    if params:
        others = {parameter.name: parameter for parameter in known.get("params", ())}
        varying = {
            key: Parameter.parse({"name": key, "value": value, "varies": True}, "params")
            for key, value in params.items()
        }
        known["params"] = tuple((others | varying).values())
    if periodic is not None or pde is None:
        known["periodic"] = _per_axis("periodic", True if periodic is None else periodic, dims)
    for key, value in {"history": history, "static": static, "forcing": forcing, "mask": mask}.items():
        if value is not None:
            known[key] = (value,) if isinstance(value, str) else value
    problem = Problem.parse(known, "build_model")
    preset = plugin.cls.preset(choose("scale", scale, scales()), dims)
    return plugin.cls(problem, plugin.cls.Options.parse(preset | options, plugin.name))


def score(
    prediction: Tensor,
    truth: Tensor,
    *,
    length: float | Sequence[float] = 1.0,
    periodic: bool | Sequence[bool] = True,
    mask: Tensor | None = None,
    metrics: str | Metric | Sequence[str | Metric] = (),
) -> pd.DataFrame:
    """Errors with a row a step and a column a metric, averaged over the batch. Leave the input frame out of both.

    In row n, `frmse` and `crmse` are those of a rollout of n steps.

    Args:
        prediction: shaped as the truth, or an ensemble (batch, member, time, channel, *grid).
        truth: (batch, time, channel, *grid), with one to three axes. Cells that are NaN at every step are left out.
        length, periodic: the size of the box and whether it wraps, which only `rel_h1` depends on.
        mask: True where a cell is to be scored, (*grid) or (batch, *grid).
        metrics: your own, each a `Metric` or a reference such as "my.py:name". One that fails is NaN, and warns.
    """
    prediction, truth = as_field(prediction), as_field(truth)
    members = prediction if prediction.dim() > truth.dim() else prediction.unsqueeze(min(1, prediction.dim()))
    if members.shape[:1] + members.shape[2:] != truth.shape or truth.dim() not in (4, 5, 6) or not members.numel():
        shapes = f"{tuple(prediction.shape)} and {tuple(truth.shape)}"
        raise UsageError(
            f"prediction and truth need one shape, (batch, time, channel, *grid), not {shapes}; "
            "an ensemble has its members as a second axis"
        )
    grid = tuple(truth.shape[3:])
    box = {"lengths": _per_axis("length", length, len(grid)), "periodic": _per_axis("periodic", periodic, len(grid))}
    problem = Problem.parse(box | {"channels": truth.shape[2], "grid": grid, "dt": 1}, "score")
    own = own_metrics([metrics] if isinstance(metrics, str | Metric) else metrics)
    return score_tensors(members, truth, mask, problem, own)


def run(
    suite: str | Path | None = None,
    *,
    scale: str | None = None,
    pdes: str | Sequence[str] = (),
    models: str | Sequence[str] = (),
    seeds: int | None = None,
    recipe: str | None = None,
    steps: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    metrics: str | Sequence[str] = (),
    data: Any = None,
    results: str | Path = "results",
    device: str = "auto",
    jobs: int = 1,
    scheduler: str | None = None,
    **how: Any,
) -> pd.DataFrame:
    """`bench run`: train and score, or fetch what is stored.

        bench.run(pdes="burgers", models=["my_model.py:Net", "fno"], recipe="modern", overrides={"Net.width": 32})

    Args:
        suite: a built-in suite or a file; by default `long-horizon`.
        scale: "smoke", "quick" or "paper": the amount of data and training. By default it is the suite's.
        pdes, models, metrics: names, or places such as "file.py:Name". By default they are the suite's.
        seeds, steps: how many seeds each model is trained with, and for how many optimiser steps.
        recipe: "paper" or "modern"; by default the suite's, and "modern" for `data` without a suite.
        overrides: what --set takes, as {"batch": 16, "fno.history": 4}.
        sweep: one such key with several values, as {"train": [32, 64, 128]}.
        data: your own trajectories, as a path, an array or xarray's data. `how` takes the options that say how
            to read them: `axes`, `key`, `static`, `forcing`, `shape`, `dt`, `length` and `periodic`.
        results: the folder that they are stored in, where `load_results`, `table` and `load_model` find them.
        device: "auto", "cpu" or "cuda".
        scheduler: the address of a Dask scheduler, whose workers then do the runs.
        jobs: worker processes. With more than one, guard the script with `if __name__ == "__main__":`.

    Returns:
        A row a run, with its one-step errors and costs, or with the cause in `error` if it failed.
    """
    given = {key: value for key, value in {"steps": steps, "recipe": recipe}.items() if value is not None}
    request = Request(
        None if suite is None else str(suite),
        scale,
        _listed(pdes),
        _listed(models),
        seeds,
        dict(overrides or {}) | given,
        data=as_path(data, default_cache()),
        reading=ReadOptions.given(**how),
        metrics=_listed(metrics),
        sweep=sweep or {},
    )
    experiment = plan(request, Resources(Path(results), device, None if scheduler else jobs, scheduler))
    for note in experiment.notes:
        print(note, file=sys.stderr)
    experiment.run()
    rows = []
    for study in experiment.studies():
        swept = {key: study.manifest.overrides.get(key, "paper") for key in [study.manifest.sweep] if key}
        for (case, model), cell in study.cells.items():
            place = {"suite": study.manifest.suite, "pde": case, "model": model} | swept
            rows += [
                place | {"seed": s, "error": ""} | r.one_step | r.summary | r.cost for s, r in cell.results.items()
            ]
            rows += [place | {"seed": seed, "error": error} for seed, error in cell.failed.items()]
    return pd.DataFrame(rows)


def load_model(
    model: str | Path,
    pde: str | None = None,
    *,
    seed: int = 0,
    results: str | Path = "results",
    weights_file: str | Path | None = None,
    device: str = "cpu",
) -> Model:
    """A trained model: the one that `model` and `pde` name in the results, or that of a weights file.

        model = bench.load_model("fno", "burgers")
        frames = model.rollout(u0, steps=100)  # (batch, channel, *grid) to (batch, time, channel, *grid)

    Args:
        model: a built-in model's name, your own class as file.py:Name, or a .safetensors file.
        pde: the problem or data that it was trained on. It may be left out if there is only one.
        seed, results: which run, in which folder. The scale and settings are those of the last command there.
        weights_file: takes the place of the results, for weights of your own class.

    Returns:
        The model in evaluation mode. It takes and gives fields in physical units.
    """
    file = Path(weights_file) if weights_file else None
    return trained.load(str(model), pde, seed, Path(results), file, pick_device(device))
