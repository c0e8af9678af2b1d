"""Running users' code for something optional, so that it can neither change a score nor lose a result."""

import copy
from collections.abc import Callable
from typing import TypeVar

from torch import Tensor

from bench.core.model import Model
from bench.system.randomness import keeping_random_state

T = TypeVar("T")


def on_a_copy(model: Model, measure: Callable[[Model], T], otherwise: T) -> T:
    """`measure` of a copy of the model, or `otherwise` if the model does not allow it."""
    try:
        with keeping_random_state(model.scaling.increment.device):
            return measure(_copy(model).eval())
    except (Exception, SystemExit):
        return otherwise


def _copy(model: Model) -> Model:
    # deepcopy refuses a tensor that was computed with gradient, such as the weight under `weight_norm`.
    held = (value for module in model.modules() for value in vars(module).values() if isinstance(value, Tensor))
    return copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in held if not tensor.is_leaf})
