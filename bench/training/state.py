"""All that a model has learned or counted, as tensors and JSON, for weights files and checkpoints."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.objectives import Batch, native
from bench.system.randomness import keeping_random_state, seeded
from bench.training.decoder import Decoder
from bench.training.encoder import Encoder, is_storable

State = tuple[dict[str, Tensor], dict[str, Any]]


def device_of(model: Model) -> torch.device:
    return model.scaling.increment.device


def _is_released(model: Model) -> bool:
    """A released model keeps all in its `state_dict`, so its files do not depend on how its code is arranged."""
    return type(model).__module__.startswith("bench.models.") and "version" in vars(type(model))


def capture(model: Model) -> State:
    """A copy, on the CPU, of the model's `state_dict` and of its other attributes and those of its parts."""
    entries = model.state_dict(keep_vars=True)
    encode = Encoder({name: value for name, value in entries.items() if is_storable(value)}, device_of(model))
    values: dict[str, Any] = {"as_increment": model.as_increment}
    if not _is_released(model):
        values["attributes"] = encode(model)
    extra = {n: value for n, value in entries.items() if n.endswith("_extra_state") and not isinstance(value, Tensor)}
    values["extra"] = Encoder(encode.tensors, device_of(model))(extra)
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in encode.tensors.items()}, values


def restore(model: Model, tensors: dict[str, Tensor], values: dict[str, Any], same_code: bool = True) -> None:
    """Give a model what `capture` took from one of its class. Parameters are changed in place.

    Raises:
        RuntimeError: if the parameters do not fit the model.
    """
    device = device_of(model)
    model.as_increment = values.get("as_increment", False)
    if "attributes" in values:
        untouched = capture(model)
        (decode := Decoder(tensors, device, same_code))(values["attributes"], model)
        if decode.incomplete:  # the model makes some of its parts when it is first called
            Decoder(untouched[0], device, exact=True)(untouched[1].get("attributes"), model)
            _wake(model)
            Decoder(tensors, device, same_code)(values["attributes"], model)
    entries = {name: tensor for name, tensor in tensors.items() if not name.startswith("attribute/")}
    if "extra" in values:
        own = {name: value for name, value in model.state_dict().items() if not is_storable(value)}
        entries |= {name: value for name, value in own.items() if isinstance(value, Tensor)}
        extra = {name: value for name, value in own.items() if name.endswith("_extra_state")}
        entries |= Decoder(tensors, device, same_code)(values["extra"], extra)
    model.load_state_dict(entries)


def materialise(model: Model, batch: Batch) -> None:
    """Let a model make the parameters that it makes in its first call, so that an optimiser can be given them.

    A model that makes none is left as it was, and so are the random generators.
    """
    if _is_released(model):
        return
    before, known = capture(model), [weight for weight in model.parameters() if not is_lazy(weight)]
    with keeping_random_state(device_of(model)):
        _first_call(model, batch)
    if {id(weight) for weight in model.parameters() if not is_lazy(weight)} <= set(map(id, known)):
        Decoder(before[0], device_of(model), exact=True)(before[1]["attributes"], model)


def _wake(model: Model) -> None:
    """Take the model through the calls of training on noise, only so that it builds its parts."""
    # A fit may fail on noise. What is then still missing shows when the model is checked or used.
    with seeded(torch.initial_seed(), device_of(model)), suppress(Exception):
        with torch.no_grad():
            model.fit(iter([made_up_batch(model, size=32, horizon=1)] if model.defines("fit") else []))
        _first_call(model, made_up_batch(model))


def _first_call(model: Model, batch: Batch) -> None:
    """Call the model as training does in each of its stages."""
    for stage in range(len(model.stages)):
        with torch.no_grad():
            model.calibrate(replace(batch, frames=batch.frames.clone(), stage=stage))
        with torch.enable_grad():
            native(model, replace(batch, frames=batch.frames.clone(), stage=stage))
    model.to(device_of(model))


def made_up_batch(model: Model, size: int = 2, horizon: int = 5) -> Batch:
    """Noise in the shape of the model's training windows, with its typical parameters."""
    problem, generator, like = model.problem, torch.Generator().manual_seed(0), model.scaling.increment

    def noise(*shape: int) -> Tensor | None:
        return torch.randn(size, *shape, *problem.grid, generator=generator).to(like) if all(shape) else None

    inputs = Inputs(
        params=like.new_tensor([parameter.value for parameter in problem.params]).repeat(size, 1),
        static=noise(len(problem.static)),
        forcing=noise(horizon + 1, len(problem.forcing)),
        mask=like.new_ones(size, 1, *problem.grid, dtype=torch.bool) if problem.mask else None,
        past=noise(problem.history - 1, problem.channels),
    )
    return Batch(torch.randn(size, horizon + 1, problem.channels, *problem.grid, generator=generator).to(like), inputs)
