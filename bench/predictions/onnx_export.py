"""A trained model as ONNX graphs in physical units, checked against torch before they are written."""

import logging
import warnings
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from bench.core.errors import UsageError, brief
from bench.core.model import Model
from bench.core.prediction import parameters
from bench.core.rollout import Rollout, has_own_state
from bench.system.devices import computing
from bench.system.files import atomic
from bench.system.randomness import seeded

TOLERANCE = 1e-3  # of a frame, in units of the data's spread
CHECKED_STEPS = 3
LARGE_MEAN = 1e3  # spreads; beyond it float32 would round the field itself


class _Step(nn.Module):
    """One frame, from the named inputs. A model with a state of its own returns that too."""

    def __init__(self, model: Model, names: list[str], dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self.names, self.dtype = model, names, dtype

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        model, problem, batch = self.model, self.model.problem, tensors[0].shape[0]
        given = dict(zip(self.names, tensors, strict=True))
        state, u = given.pop("state", None), given.pop("u", None)
        if u is None:  # what the model makes of this frame is replaced by the state
            u = torch.zeros(batch, problem.channels, *problem.grid)
        elif problem.history > 1:
            u, given["past"] = u[:, -1], u[:, :-1]
        inputs = model.scaling.inputs(given.pop("params", parameters(model, None, 1).expand(batch, -1)), **given)
        rollout = Rollout(model, inputs.masked(model.scaling.normalise(u)), inputs)
        if state is not None:
            rollout.state = state
        rollout.step()
        frame = model.scaling.restore(rollout.field(), self.dtype)
        if inputs.mask is not None:
            frame = torch.where(inputs.mask, frame, torch.nan)
        return (frame, rollout.state) if has_own_state(model) else (frame,)


def _example(model: Model, batch: int, steps: int) -> dict[str, Tensor]:
    """Random inputs of the training data's size, by the names that the graph gives them."""
    problem, scaling, fixed = model.problem, model.scaling, len(model.problem.static)
    dtype = torch.float64 if (scaling.mean.abs() > LARGE_MEAN * scaling.std).any() else torch.float32

    def fields(mean: Tensor, std: Tensor, *times: int) -> Tensor:
        return (mean + 0.3 * std * torch.randn(batch, *times, len(mean), *problem.grid)).to(dtype)

    example = {"u": fields(scaling.mean, scaling.std, *([problem.history] if problem.history > 1 else []))}
    if any(parameter.varies for parameter in problem.params):
        example["params"] = parameters(model, None, batch) * (1 + 0.1 * torch.rand(batch, 1))
    if problem.static:
        example["static"] = fields(scaling.input_mean[:fixed], scaling.input_std[:fixed])
    if problem.forcing:
        example["forcing"] = fields(scaling.input_mean[fixed:], scaling.input_std[fixed:], steps + 1)
    if problem.mask:
        example["mask"] = torch.rand(batch, *problem.grid) < 0.9
    return example


def _graph(model: Model, example: Mapping[str, Tensor], dtype: torch.dtype, any_batch: bool) -> bytes:
    step, tensors = _Step(model, list(example), dtype).eval(), tuple(example.values())
    step(*tensors)  # layers cache their constants at the first call, and tracing would leave them empty ones
    program = torch.onnx.export(
        step,
        tensors,
        input_names=step.names,
        output_names=["next", "next_state"] if has_own_state(model) else ["next"],
        dynamic_shapes=(tuple({0: torch.export.Dim("batch")} for _ in tensors),) if any_batch else None,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return program.model_proto.SerializeToString()


def _graphs(model: Model, any_batch: bool) -> list[bytes]:
    """The graph of a step from a frame and, for a model with a state, that of a step from the state."""
    example = _example(model, 2 if any_batch else 1, steps=1)
    dtype = example["u"].dtype
    graphs = [_graph(model, example, dtype, any_batch)]
    if has_own_state(model):
        state = _Step(model, list(example), dtype)(*example.values())[1]
        del example["u"]
        graphs.append(_graph(model, {"state": state, **example}, dtype, any_batch))
    return graphs


def _rolled_out(graphs: list[bytes], example: Mapping[str, Tensor], history: int) -> Tensor:
    """The frames that a user of the graphs gets, (batch, time, channel, *grid)."""
    from onnxruntime import InferenceSession

    sessions, frames = [InferenceSession(graph, providers=["CPUExecutionProvider"]) for graph in graphs], []
    feed: dict[str, Any] = {name: tensor.numpy() for name, tensor in example.items()}
    for step in range(CHECKED_STEPS):
        session = sessions[-1 if step else 0]
        if "forcing" in example:
            feed["forcing"] = example["forcing"][:, step : step + 2].numpy()
        frame, *state = session.run(None, {wanted.name: feed[wanted.name] for wanted in session.get_inputs()})
        frames.append(torch.tensor(frame))
        feed["state"] = state and state[0]
        feed["u"] = (
            torch.cat([torch.tensor(feed["u"][:, 1:]), frames[-1][:, None]], 1).numpy() if history > 1 else frame
        )
    return torch.stack(frames, 1)


def _expected(model: Model, example: Mapping[str, Tensor]) -> Tensor:
    others: dict[str, Any] = {name: tensor for name, tensor in example.items() if name != "u"}
    return model.rollout(example["u"], CHECKED_STEPS, **others)


def _require_repeatable(model: Model) -> None:
    example = _example(model, 1, CHECKED_STEPS)
    if not torch.allclose(_expected(model, example), _expected(model, example), 0, 0, equal_nan=True):
        raise UsageError("it draws random numbers, so no export of it could be checked")


def _checked_graphs(model: Model, any_batch: bool) -> tuple[list[bytes], float]:
    example = _example(model, 3 if any_batch else 1, CHECKED_STEPS)
    expected, graphs = _expected(model, example), _graphs(model, any_batch)
    ours, theirs = (model.scaling.normalise(u) for u in (_rolled_out(graphs, example, model.problem.history), expected))
    gap = float((ours - theirs)[theirs.isfinite()].abs().max() / theirs.nan_to_num().abs().max().clamp(min=1))
    if not gap <= TOLERANCE:
        raise UsageError(f"ONNX Runtime's frames differ from torch's by {gap:.1e} of the data's spread")
    return graphs, gap


def _most_general(model: Model) -> tuple[list[bytes], float, bool]:
    """Graphs for a batch of any size, or failing that for a batch of one."""
    try:
        _require_repeatable(model)
        with suppress(Exception):
            return *_checked_graphs(model, any_batch=True), True
        return *_checked_graphs(model, any_batch=False), False
    except Exception as error:
        raise UsageError(f"cannot export {model.name}: {_cause(error)}") from error


def export(model: Model, out: Path) -> tuple[list[Path], float, bool]:
    """Write `out`, and beside it NAME.state.onnx for a model with a state of its own.

    Returns the files, the largest difference from torch in units of the data's spread, and whether the batch may
    have any size. Where the model's code fixes that size, it is 1.
    """
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise UsageError("exporting needs ONNX: pip install onnx onnxscript onnxruntime")
    if has_own_state(model) and model.problem.history > 1:
        raise UsageError(f"cannot export {model.name}: it has both a state of its own and a history")
    with computing(), seeded(0), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        silenced = logging.root.manager.disable
        logging.disable(logging.CRITICAL)  # the exporter logs pages about what it does not need
        try:
            graphs, gap, any_batch = _most_general(model.eval())
        finally:
            logging.disable(silenced)
    paths = [out, out.with_suffix(".state.onnx")][: len(graphs)]
    for path, graph in zip(paths, graphs, strict=True):
        with atomic(path) as draft:
            draft.write_bytes(graph)
    return paths, gap, any_batch


def _cause(error: BaseException) -> str:
    return _cause(error.__cause__) if error.__cause__ else brief(str(error))
