"""The state of an unfinished run: weights, optimiser, random state and step."""

import torch

from bench.system.cache import Entry
from bench.system.randomness import random_state, set_random_state
from bench.training import state, weights
from bench.training.step import Stepper

FILE = "checkpoint"


def save(entry: Entry, stepper: Stepper, step: int, seconds: float) -> None:
    (model, values), (generators, draws) = state.capture(stepper.model), random_state(stepper.device)
    tensors = {f"model/{name}": tensor for name, tensor in model.items()}
    for index, moments in stepper.optimiser.state_dict()["state"].items():
        tensors |= {f"adam/{index}/{name}": tensor for name, tensor in moments.items()}
    tensors |= {f"random/{name}": tensor for name, tensor in generators.items()}
    notes = {"step": step, "seconds": seconds, "model": values, "random": draws}
    entry.store(FILE, lambda path: weights.write(path, tensors, notes))


def restore(entry: Entry, stepper: Stepper) -> tuple[int, float]:
    """Load the entry's checkpoint, if any. Returns the next step and the seconds spent so far."""
    if (path := entry.find(FILE)) is None:
        return 0, 0.0
    tensors, notes = weights.read(path)
    model, adam = {}, dict[int, dict[str, torch.Tensor]]()
    for key, tensor in tensors.items():
        part, _, name = key.partition("/")
        if part == "model":
            model[name] = tensor
        elif part == "adam":
            index, _, moment = name.partition("/")
            adam.setdefault(int(index), {})[moment] = tensor
    state.restore(stepper.model, model, notes.get("model", {}))
    stepper.optimiser.load_state_dict({**stepper.optimiser.state_dict(), "state": adam})
    generators = {key.removeprefix("random/"): tensor for key, tensor in tensors.items() if key.startswith("random/")}
    set_random_state(generators, notes.get("random", {}), stepper.device)
    return notes["step"], notes["seconds"]
