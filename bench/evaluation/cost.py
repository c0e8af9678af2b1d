"""What a model costs: parameters, operations, memory and time."""

import math
import statistics
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.rollout import Rollout, stream
from bench.core.trajectories import Trajectories
from bench.evaluation.batches import rollout_start
from bench.evaluation.isolation import on_a_copy
from bench.system.devices import seconds_for

LATENCY_STEPS = 100
_FFTS = {"_fft_r2c": 2.5, "_fft_c2r": 2.5, "_fft_c2c": 5.0}  # times n log2 n


def parameter_count(model: Model) -> int:
    """A complex weight counts as two."""
    return sum(weight.numel() * (1 + weight.is_complex()) for weight in model.parameters())


class Meter(TorchDispatchMode):
    """Counts the FLOPs of products, convolutions and transforms, and the most bytes of new tensors alive at once."""

    def __init__(self) -> None:
        super().__init__()
        self.flops, self.peak, self._alive = 0.0, 0, 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self:  # in inference mode an operation such as `linear` arrives whole, and its parts are what count
            if (out := func.decompose(*args, **(kwargs or {}))) is not NotImplemented:
                return out
        out = func(*args, **(kwargs or {}))
        operation = func.overloadpacket
        if operation in flop_registry:
            self.flops += flop_registry[operation](*args, **(kwargs or {}), out_val=out) * (
                4 if args[0].is_complex() else 1
            )
        elif operation is torch.ops.mkldnn._linear_pointwise:
            self.flops += 2 * out.numel() * args[0].shape[-1]
        elif operation is torch.ops.aten.addcmul and args[1].shape[1:] == args[2].shape[:-1] == (1,):
            self.flops += 2 * out.numel()  # a matrix product whose inner size is one
        elif operation.__name__ in _FFTS:
            whole = out if operation.__name__ == "_fft_c2r" else args[0]
            length = math.prod(whole.shape[axis] for axis in args[1])
            self.flops += _FFTS[operation.__name__] * whole.numel() * math.log2(length)
        given = {id(leaf.untyped_storage()) for leaf in tree_leaves(args) if isinstance(leaf, Tensor)}
        for storage in (leaf.untyped_storage() for leaf in tree_leaves(out) if isinstance(leaf, Tensor)):
            if id(storage) not in given:
                self._hold(storage.nbytes())
                weakref.finalize(storage, self._hold, -storage.nbytes())
        return out

    def _hold(self, change: int) -> None:
        self._alive += change
        self.peak = max(self.peak, self._alive)


def metered(work: Callable[[], object]) -> Meter:
    with Meter() as meter:
        work()
    return meter


def step_flops(model: Model, data: Trajectories) -> float:
    """FLOPs for one more frame of one rollout that is under way; NaN if the model does not let them be counted."""

    @torch.no_grad()
    def count(model: Model) -> float:
        start, inputs = rollout_start(model, data, range(1), model.problem.history - 1, 4)
        with torch.nn.utils.parametrize.cached():
            rollout = Rollout(model, inputs.masked(model.scaling.normalise(start)), inputs)
            rollout.skip(3)  # a model with a memory fills it
            return metered(lambda: model.decode(rollout.step())).flops

    return on_a_copy(model, count, math.nan)


def latency(model: Model, data: Trajectories, steps: int = LATENCY_STEPS, repeats: int = 3) -> float:
    """Median seconds for a rollout of the first trajectory, warm; NaN if the model fails."""

    def measure(model: Model) -> float:
        start, inputs = rollout_start(model, data, range(1), model.problem.history - 1, steps)
        return rollout_seconds(model, start, inputs, steps, repeats)

    return on_a_copy(model, measure, math.nan)


def rollout_seconds(model: Model, start: Tensor, inputs: Inputs, steps: int, repeats: int = 1) -> float:
    """Median seconds for a rollout of a batch of frames in physical units, warm."""

    def roll(steps: int) -> None:
        deque(stream(model, start, inputs, range(1, steps + 1), 128), maxlen=0)

    roll(2)
    return statistics.median(seconds_for(lambda: roll(steps), start.device) for _ in range(repeats))
