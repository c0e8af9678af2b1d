"""Counting what torch does, operation by operation. torch offers that only under private names.

Counting changes no result, so `BENCH_ACCEL=0` leaves it on.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor
from torch.utils import flop_counter

from bench.accel.probes import probe

_FFTS = {"_fft_r2c": 2.5, "_fft_c2r": 2.5, "_fft_c2c": 5.0}  # times n log2 n


@cache
def _watcher() -> Callable[..., AbstractContextManager[Any]]:
    """A context that reports each operation to a function."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Watcher(TorchDispatchMode):
        def __init__(self, report: Callable[..., None]) -> None:
            super().__init__()
            self.report = report

        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            with self:  # in inference mode an operation such as `linear` arrives whole, and its parts are what count
                if (out := func.decompose(*args, **(kwargs or {}))) is not NotImplemented:
                    return out
            out = func(*args, **(kwargs or {}))
            self.report(func.overloadpacket, args, kwargs or {}, out)
            return out

    return Watcher


def _storages(value: object) -> Iterator[torch.UntypedStorage]:
    if isinstance(value, Tensor):
        yield value.untyped_storage()
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _storages(part)


def _flops(operation: Any, args: Any, kwargs: Any, out: Any) -> float:
    if operation in flop_counter.flop_registry:
        return flop_counter.flop_registry[operation](*args, **kwargs, out_val=out) * (4 if args[0].is_complex() else 1)
    if operation.__name__ == "_linear_pointwise":
        return 2 * out.numel() * args[0].shape[-1]
    if operation is torch.ops.aten.addcmul and args[1].shape[1:] == args[2].shape[:-1] == (1,):
        return 2 * out.numel()  # a matrix product whose inner size is one
    if operation.__name__ in _FFTS:
        whole = out if operation.__name__ == "_fft_c2r" else args[0]
        return _FFTS[operation.__name__] * whole.numel() * math.log2(math.prod(whole.shape[axis] for axis in args[1]))
    return 0


class Meter:
    """Counts within a `with` block. On a torch that does not allow it, `flops` is NaN and `peak` stays 0.

    Attributes:
        flops: of products, convolutions and transforms.
        peak: the most bytes of new tensors alive at once.
    """

    def __init__(self) -> None:
        self.flops, self.peak, self._alive, self._watching = 0.0, 0, 0, ExitStack()

    def __enter__(self) -> Self:
        if _works():
            self._watching.enter_context(_watcher()(self.count))
        else:
            self.flops = math.nan
        return self

    def __exit__(self, *error: object) -> None:
        self._watching.close()

    def count(self, operation: Any, args: Any, kwargs: Any, out: Any) -> None:
        self.flops += _flops(operation, args, kwargs, out)
        given = {id(storage) for storage in _storages(args)}
        for storage in _storages(out):
            if id(storage) not in given:
                self._hold(storage.nbytes())
                weakref.finalize(storage, self._hold, -storage.nbytes())

    def _hold(self, change: int) -> None:
        self._alive += change
        self.peak = max(self.peak, self._alive)


@probe
def _works() -> bool:
    meter, square = Meter(), torch.ones(2, 2, device="cpu")
    with _watcher()(meter.count):
        square @ square
    return meter.flops == 16
