"""Random numbers that depend on a trajectory's split and index alone."""

import random
from contextlib import AbstractContextManager
from typing import Literal, get_args

import numpy as np
import torch

from bench.core.trajectories import Split
from bench.system.randomness import random_state, seeded

Purpose = Literal["initial", "inputs", "step", "observe", "noise", "global"]


def stream(split: Split, index: int, purpose: Purpose) -> np.random.Generator:
    """Each purpose has its own stream, so that adding noise, say, changes no initial state."""
    number = get_args(Purpose).index(purpose)
    return np.random.default_rng([get_args(Split).index(split), index, *([number] if number else [])])


def seed_globals(split: Split, index: int) -> None:
    """For code that draws from `random`, `np.random` or torch, and not from the `rng` that it is given."""
    first, second, third = stream(split, index, "global").integers(2**32, size=3).tolist()
    random.seed(first)
    np.random.seed(second)
    torch.default_generator.manual_seed(third)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(third)


def global_state() -> object:
    """Changes whenever a global generator is drawn from."""
    tensors, values = random_state(_device())
    return [state.tolist() for state in tensors.values()], values


def globals_kept() -> AbstractContextManager[None]:
    """Within this block no random number comes from the system, and after it the caller's generators are as before."""
    return seeded(0, _device())


def _device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_initialized() else torch.device("cpu")
