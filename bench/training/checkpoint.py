"""The state of an unfinished run, from which it goes on to the same numbers as an unbroken one."""

from pathlib import Path
from typing import Any

import torch

from bench.system.cache import Entry
from bench.system.randomness import random_state, set_random_state
from bench.training import state
from bench.training.trainer import Trainer

FILE = "progress2"  # a new name for new contents, so that an earlier release's checkpoint is not read


def save(entry: Entry, trainer: Trainer, progress: dict[str, Any]) -> None:
    """`progress` is whatever else the loop needs: plain values and tensors."""
    contents = state.capture(trainer.model), trainer.state_dict(), random_state(trainer.device), progress

    def write(path: Path) -> None:
        with path.open("wb") as file:
            torch.save(contents, file)  # it keeps each tensor's strides, on which the last bit of a product depends

    entry.store(FILE, write)


def restore(entry: Entry, trainer: Trainer) -> dict[str, Any] | None:
    """Load the entry's checkpoint, if it has one, and return its `progress`."""
    if (path := entry.find(FILE)) is None:
        return None
    model, optimisers, generators, progress = torch.load(path, "cpu", weights_only=True)  # which runs no code
    state.restore(trainer.model, *model)
    trainer.load_state_dict(optimisers)
    set_random_state(generators[0], generators[1], trainer.device)
    return progress
