"""Python objects as tensors and JSON. Nothing is pickled.

A value becomes itself if JSON has it, and otherwise `{"kind": ..., ...}`. Functions, classes, open files and
the like are "opaque": the object that is restored keeps its own.
"""

import random
import sys
from collections import deque
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from bench.system.randomness import GENERATORS, state_of

SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, torch.Size, tuple, set, frozenset, deque)}
_MEMBERS = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set", "training")
_HOOKS = vars(nn.Module()).keys() - _MEMBERS  # numbered anew in every process


def attributes_of(value: Any) -> dict[str, Any] | None:
    """The attributes of an object that may hold some of a model's state."""
    if isinstance(value, nn.Module):
        return {name: part for name, part in vars(value).items() if name not in _HOOKS}
    module = type(value).__module__
    foreign = module.partition(".")[0] in {"bench", *sys.stdlib_module_names} or module.startswith("torch._")
    if isinstance(value, type) or (foreign and not isinstance(value, SimpleNamespace)):
        return None
    return dict(vars(value)) if hasattr(value, "__dict__") else None


def is_storable(value: Any) -> bool:
    return isinstance(value, Tensor) and not is_lazy(value) and value.layout == torch.strided and not value.is_meta


class Encoder:
    """Turns values into JSON. Their tensors go into `tensors`, unless they are there already."""

    def __init__(self, tensors: dict[str, Tensor], device: torch.device) -> None:
        self.tensors, self.device = tensors, device
        self._names = {id(tensor): name for name, tensor in tensors.items()}
        self._seen: dict[int, tuple[int, Any]] = {}  # holds on to each value, so that its id is not given out again

    def __call__(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._seen:
            return {"kind": "same", "as": self._seen[id(value)][0]}
        if isinstance(value, tuple | frozenset | Enum | np.generic | complex | torch.dtype | torch.device):
            return self._describe(value)
        number = len(self._seen)
        self._seen[id(value)] = number, value
        described = self._describe(value)
        if described["kind"] == "opaque":
            self._seen[-number - 1] = self._seen.pop(id(value))  # two uses of one function need not stay tied
        return described | {"number": number}

    def _keep(self, tensor: Tensor) -> str:
        name = self._names.get(id(tensor), f"attribute/{len(self.tensors)}")
        self.tensors[name] = tensor
        return name

    def _describe(self, value: Any) -> dict[str, Any]:
        if is_storable(value):
            how = {"parameter": isinstance(value, nn.Parameter), "grad": value.requires_grad and value.is_leaf}
            return {"kind": "tensor", "name": self._keep(value), "host": value.device != self.device, **how}
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            name = self._keep(torch.from_numpy(np.frombuffer(value.tobytes(), np.uint8).copy()))
            shape = value.shape if isinstance(value, np.ndarray) else None
            return {"kind": "array", "name": name, "dtype": value.dtype.str, "shape": shape}
        if isinstance(value, GENERATORS) and not isinstance(value, random.SystemRandom):
            device = value.device.type if isinstance(value, torch.Generator) else None
            return {"kind": "generator", "state": state_of(value), "device": device}
        if isinstance(value, Enum):
            return {"kind": "enum", "name": value.name}
        if isinstance(value, complex | torch.dtype | torch.device):
            return {"kind": type(value).__name__, "text": str(value).removeprefix("torch.")}
        if isinstance(value, dict):
            return {"kind": "dict", "items": [[self(key), self(item)] for key, item in value.items()]}
        for kind, sequence in SEQUENCES.items():
            if isinstance(value, sequence):
                return {"kind": kind, "items": [self(item) for item in value], "limit": getattr(value, "maxlen", None)}
        if not isinstance(value, Tensor) and (attributes := attributes_of(value)) is not None:
            return {
                "kind": "object",
                "class": type(value).__name__,
                "items": {k: self(v) for k, v in attributes.items()},
            }
        return {"kind": "opaque"}
