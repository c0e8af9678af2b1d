"""A CUDA graph replays one call's operations, so a built-in model must do the same ones in every call."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import bench
from bench.accel import probes
from bench.core.registry import MODELS
from bench.training.state import made_up_batch


class Operations(TorchDispatchMode):
    """Each one with its arguments, of which tensors count by their shape alone."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.append((func, tree_map_only(torch.Tensor, lambda tensor: tuple(tensor.shape), (args, kwargs))))
        return func(*args, **kwargs or {})


def can_be_replayed(model):
    calls, batch = [], made_up_batch(model)
    for _ in range(3):
        batch.frames.normal_()
        with probes.plain(), torch.no_grad(), Operations() as operations:
            model.train().loss(batch)
            batch.rollout(model.eval()).step()
        calls.append(operations.seen)
    reads = {torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default}
    return calls[1] == calls[2] and not reads & {func for func, _ in calls[2]}  # the first may fill a cache


@pytest.mark.parametrize("name", [name for name, plugin in MODELS.built_in.items() if plugin.cls.learns])
def test_built_in_models_can_be_replayed(name):
    assert can_be_replayed(bench.build_model(name, pde="burgers", grid=(32,), scale="smoke"))


@pytest.mark.parametrize("factor", [lambda state, calls: len(calls), lambda state, calls: state.std().item() > 0])
def test_a_counter_or_a_read_value_is_noticed(factor):
    model, calls = bench.build_model("fno", pde="burgers", grid=(32,), scale="smoke"), []
    model.advance = lambda state, params: calls.append(0) or state * factor(state, calls)
    assert not can_be_replayed(model)
