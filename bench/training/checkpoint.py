"""The state of an unfinished run: weights, optimiser, random state and step."""

import torch

from bench.system.cache import Entry
from bench.training import weights
from bench.training.step import Stepper

FILE = "checkpoint"


def save(entry: Entry, stepper: Stepper, step: int, seconds: float) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in weights.state(stepper.model).items()}
    for index, moments in stepper.optimiser.state_dict()["state"].items():
        tensors |= {f"adam/{index}/{name}": tensor for name, tensor in moments.items()}
    tensors["random/cpu"] = torch.get_rng_state()
    if stepper.device.type == "cuda":
        tensors["random/cuda"] = torch.cuda.get_rng_state(stepper.device)
    entry.store(FILE, lambda path: weights.write(path, tensors, {"step": step, "seconds": seconds}))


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
    stepper.model.load_state_dict(model)
    stepper.optimiser.load_state_dict({**stepper.optimiser.state_dict(), "state": adam})
    torch.set_rng_state(tensors["random/cpu"])
    if stepper.device.type == "cuda" and "random/cuda" in tensors:
        torch.cuda.set_rng_state(tensors["random/cuda"], stepper.device)
    return notes["step"], notes["seconds"]
