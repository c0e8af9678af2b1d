"""Running users' code for something optional, so that it can neither change a score nor lose a result."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from bench.core.model import Model

T = TypeVar("T")


@contextmanager
def same_noise(device: torch.device) -> Iterator[None]:
    """Puts the random generators back afterwards, so that whatever comes next draws the same numbers."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def on_a_copy(model: Model, measure: Callable[[Model], T], otherwise: T) -> T:
    """`measure` of a copy of the model, or `otherwise` if the model does not allow it."""
    try:
        with same_noise(model.scaling.increment.device):
            return measure(_copy(model).eval())
    except (Exception, SystemExit):
        return otherwise


def _copy(model: Model) -> Model:
    # deepcopy refuses a tensor that was computed with gradient, such as the weight under `weight_norm`.
    held = (value for module in model.modules() for value in vars(module).values() if isinstance(value, Tensor))
    return copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in held if not tensor.is_leaf})
