"""The settings that belong to the whole process, which a model's code can change for everyone."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.backends import cuda, cudnn, mha, mkldnn

from bench.system.randomness import CPU, keeping_random_state

_ONE_AT_A_TIME = threading.RLock()


class Flag(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], object]
    standard: Any

    def bring_to(self, value: Any) -> None:
        if self.get() != value:  # some setters import torch's compiler
            self.set(value)


def _attribute(owner: object, name: str, standard: Any) -> Flag:
    return Flag(partial(getattr, owner, name), partial(setattr, owner, name), standard)


FLAGS = [
    Flag(torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    Flag(torch.get_default_device, lambda device: torch.set_default_device(None if device == CPU else device), CPU),
    Flag(torch.is_grad_enabled, torch.set_grad_enabled, True),
    Flag(torch.is_anomaly_enabled, torch.set_anomaly_enabled, False),
    Flag(
        lambda: (torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()),
        lambda pair: torch.use_deterministic_algorithms(pair[0], warn_only=pair[1]),
        (False, False),
    ),
    Flag(lambda: sys.float_info.min / 2 == 0, torch.set_flush_denormal, True),  # torch has no getter for it
    *(
        flag
        for kind, dtype in (("cpu", torch.bfloat16), ("cuda", torch.float16))
        for flag in (
            Flag(partial(torch.is_autocast_enabled, kind), partial(torch.set_autocast_enabled, kind), False),
            Flag(partial(torch.get_autocast_dtype, kind), partial(torch.set_autocast_dtype, kind), dtype),
        )
    ),
    _attribute(cudnn, "enabled", True),
    _attribute(cudnn, "benchmark", False),
    _attribute(cudnn, "deterministic", True),
    _attribute(mkldnn, "enabled", True),
    _attribute(mkldnn, "deterministic", False),
    _attribute(cuda.matmul, "allow_fp16_reduced_precision_reduction", True),
    _attribute(cuda.matmul, "allow_bf16_reduced_precision_reduction", True),
    _attribute(cuda.matmul, "allow_fp16_accumulation", False),
    Flag(cuda.flash_sdp_enabled, cuda.enable_flash_sdp, True),
    Flag(cuda.mem_efficient_sdp_enabled, cuda.enable_mem_efficient_sdp, True),
    Flag(cuda.math_sdp_enabled, cuda.enable_math_sdp, True),
    Flag(cuda.cudnn_sdp_enabled, cuda.enable_cudnn_sdp, True),
    Flag(mha.get_fastpath_enabled, mha.set_fastpath_enabled, True),
    Flag(
        np.geterr,
        lambda modes: np.seterr(**modes),
        {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"},
    ),
]

# Each has an `fp32_precision`, and where that is "none" takes the value of a more general one before it.
_BACKENDS: Any = torch.backends
_PRECISE: list[Any] = [_BACKENDS, cudnn, cuda.matmul, _BACKENDS.cudnn.conv, _BACKENDS.cudnn.rnn]
_PRECISE += [_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv, _BACKENDS.mkldnn.rnn]


class Precision(NamedTuple):
    """torch has old and new flags for the precision of float32 products, and will not read the old if they disagree."""

    matmul: str = "highest"
    cudnn_tf32: bool = False
    backends: tuple[str, ...] = ("none",) * len(_PRECISE)

    @classmethod
    def now(cls) -> "Precision":
        backends = []
        for backend in _PRECISE:
            backends.append(backend.fp32_precision)
            backend.fp32_precision = "none"
        try:
            cudnn_tf32 = cudnn.allow_tf32
        except RuntimeError:  # it disagrees with "none"
            cudnn_tf32 = True
        found = cls(torch.get_float32_matmul_precision(), cudnn_tf32, tuple(backends))
        found.apply()
        return found

    def apply(self) -> None:
        torch.set_float32_matmul_precision(self.matmul)
        cudnn.allow_tf32 = self.cudnn_tf32
        for backend, value in zip(_PRECISE, self.backends, strict=True):
            backend.fp32_precision = value


def standardise(threads: int) -> None:
    Precision().apply()
    torch.set_num_threads(threads)
    for flag in FLAGS:
        flag.bring_to(flag.standard)


@contextmanager
def preserved() -> Iterator[None]:
    """Whatever this block does to the process is undone. One thread at a time may be in such a block."""
    device = torch.device("cuda") if torch.cuda.is_initialized() else CPU
    with _ONE_AT_A_TIME, keeping_random_state(device), warnings.catch_warnings(), chdir(os.curdir):
        precision, threads, values = Precision.now(), torch.get_num_threads(), [flag.get() for flag in FLAGS]
        environment, streams = dict(os.environ), (sys.stdout, sys.stderr)
        try:
            yield
        finally:
            precision.apply()
            torch.set_num_threads(threads)
            for flag, value in zip(FLAGS, values, strict=True):
                flag.bring_to(value)
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment.items() - os.environ.items())
            sys.stdout, sys.stderr = streams
