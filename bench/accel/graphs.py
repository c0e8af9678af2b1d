"""CUDA graphs: a step's many small kernels, launched as one. BENCH_CUDA_GRAPHS=1 turns them on."""

import os
from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

WARM_UP = 3  # ordinary calls before a capture, in which libraries make their plans and Adam its moments


def wanted(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get("BENCH_CUDA_GRAPHS") == "1"


class Graphs:
    """Calls with the same key and shapes must do the same operations, with no value read by the host."""

    def __init__(self) -> None:
        self._calls: Counter[Hashable] = Counter()
        self._captured: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def call(self, key: Hashable, work: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        key = key, *((tensor.shape, tensor.dtype) for tensor in inputs)
        self._calls[key] += 1
        if self._calls[key] <= WARM_UP:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                out = work(*inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return out
        if key not in self._captured:
            graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                self._captured[key] = graph, slots, work(*slots)
        graph, slots, out = self._captured[key]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return out.clone()
