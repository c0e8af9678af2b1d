"""CUDA graphs: a step's many small kernels, launched as one. BENCH_CUDA_GRAPHS=1 turns them on."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache

import torch
from torch import Tensor, nn

from bench.accel.autograd import watched
from bench.accel.probes import enabled

WARM_UP = 3  # ordinary calls before a capture, in which libraries make their plans and optimisers their moments


def wanted(model: nn.Module, device: torch.device) -> bool:
    """Only on request: a replay runs no Python, so it would freeze a counter or a choice that a model makes there."""
    return device.type == "cuda" and os.environ.get("BENCH_CUDA_GRAPHS") == "1" and enabled() and not watched(model)


@cache
def _side_stream(device: int) -> torch.cuda.Stream:
    """One a device, since cuBLAS keeps a workspace for each stream that it has met."""
    return torch.cuda.Stream(device)


class Graphs:
    """Replays calls that have the same key and shapes, which must therefore do the same operations.

    Work that cannot be captured, as when the host reads a value, runs in the ordinary way from then on.
    """

    def __init__(self) -> None:
        self.failed = False
        self._calls: Counter[Hashable] = Counter()
        self._captured: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}
        self._stream, self._pool = _side_stream(torch.cuda.current_device()), torch.cuda.graph_pool_handle()

    def call(self, key: Hashable, work: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """work(*inputs)."""
        key = key, *((tensor.shape, tensor.dtype) for tensor in inputs)
        self._calls[key] += 1
        if not self.failed and self._calls[key] <= WARM_UP:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                out = work(*inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return out
        if not self.failed and key not in self._captured:
            self._capture(key, work, [tensor.clone() for tensor in inputs])
        if self.failed:
            return work(*inputs)
        graph, slots, out = self._captured[key]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return out.clone()

    def _capture(self, key: Hashable, work: Callable[..., Tensor], slots: list[Tensor]) -> None:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        random_state = generator.clone_state()
        try:
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                out = work(*slots)
            self._captured[key] = graph, slots, out
        except RuntimeError as error:
            self.failed = True
            # torch leaves its stream current after a failure, and the generator marked as in a capture.
            torch.cuda.set_stream(stream)
            generator.graphsafe_set_state(random_state)
            cause = str(error).partition("\n")[0]
            warnings.warn(f"going on without CUDA graphs, since a capture failed: {cause}", stacklevel=2)
