"""Stored attributes back into the objects of a model of the same build."""

from collections import deque
from enum import Enum
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.system.randomness import GENERATORS, set_state_of
from bench.training.encoder import SEQUENCES, Encoder, attributes_of, is_storable

ABSENT: Any = object()


class Decoder:
    """Turns what `Encoder` made back into values. It changes existing objects in place, and makes none but data.

    Args:
        exact: the objects come from the same code as the stored ones, so what only they have is removed.

    Attributes:
        incomplete: something was left out, because it is not data and the existing object lacks it.
    """

    def __init__(self, tensors: dict[str, Tensor], device: torch.device, exact: bool) -> None:
        self.tensors, self.device, self.exact = tensors, device, exact
        self.incomplete = False
        self._made: dict[int, Any] = {}
        self._used: set[int] = set()

    def __call__(self, stored: Any, existing: Any = ABSENT, in_place: bool = False) -> Any:
        if not isinstance(stored, dict):
            return stored
        if stored["kind"] == "same":
            return self._made.get(stored["as"], existing)
        value = self._build(stored, existing, in_place)
        if "number" in stored and value is not ABSENT:
            self._made[stored["number"]] = value
        return value

    def _claim(self, stored: dict[str, Any], existing: Any, kind: Any) -> bool:
        """Whether `existing` can take this value in place. It cannot if it has already taken another."""
        if not isinstance(existing, kind) or id(existing) in self._used:
            return False
        self._used.add(id(existing))
        self._made[stored.get("number", -1)] = existing  # for those of its parts that refer back to it
        return True

    def _build(self, stored: dict[str, Any], existing: Any, in_place: bool) -> Any:
        match stored["kind"]:
            case "tensor":
                return self._tensor(stored, existing, in_place)
            case "array":
                values = np.frombuffer(self.tensors[stored["name"]].numpy().tobytes(), stored["dtype"]).copy()
                return values[0] if stored["shape"] is None else values.reshape(stored["shape"])
            case "complex":
                return complex(stored["text"])
            case "dtype":
                return vars(torch)[stored["text"]]
            case "device":
                return existing if isinstance(existing, torch.device) else self.device
            case "dict":
                return self._dict(stored, existing, in_place)
            case kind if kind in SEQUENCES:
                return self._sequence(stored, existing)
            case "enum" if isinstance(existing, Enum):
                return type(existing)[stored["name"]]
            case "generator" if isinstance(existing, GENERATORS):
                if stored["device"] is None or stored["device"] == getattr(existing, "device").type:  # noqa: B009
                    set_state_of(existing, stored["state"])
                return existing
            case "object" if type(existing).__name__ == stored["class"] and attributes_of(existing) is not None:
                return self._object(stored, existing)
            case "opaque" if existing is not None and existing is not ABSENT:
                return existing
        self.incomplete = True
        return existing

    def _tensor(self, stored: dict[str, Any], existing: Any, in_place: bool) -> Any:
        value = self.tensors[stored["name"]]
        # An optimiser holds on to parameters. A plain tensor is replaced, since other models may share it.
        fits = is_storable(existing) and (existing.shape, existing.dtype) == (value.shape, value.dtype)
        if fits and (in_place or stored["parameter"]) and self._claim(stored, existing, Tensor):
            if not torch.equal(existing, value.to(existing.device)):
                existing.data.copy_(value)
            return existing.requires_grad_(stored["grad"]) if stored["parameter"] else existing
        if stored["parameter"] and not self.exact:
            self.incomplete = True
            return existing
        device = "cpu" if stored["host"] else self.device
        value = value.to(existing.device if is_storable(existing) else device, copy=True)
        return nn.Parameter(value, stored["grad"]) if stored["parameter"] else value.requires_grad_(stored["grad"])

    def _dict(self, stored: dict[str, Any], existing: Any, in_place: bool) -> Any:
        target = existing if self._claim(stored, existing, dict) else self._made.setdefault(stored["number"], {})
        before, items = dict(existing) if isinstance(existing, dict) else {}, {}
        for key, item in stored["items"]:
            if (key := self(key)) is not ABSENT and (
                value := self(item, before.get(key, ABSENT), in_place)
            ) is not ABSENT:
                items[key] = value
        # An entry whose key is not data, such as a class, could not be stored, and stays as it is.
        if self.exact and all(Encoder({}, self.device)(key) != {"kind": "opaque", "number": 0} for key in before):
            target.clear()
        for key, value in items.items():
            target[key] = value
        return target

    def _sequence(self, stored: dict[str, Any], existing: Any) -> Any:
        kind = SEQUENCES[stored["kind"]]
        before = list(existing) if isinstance(existing, kind) else []
        reused = "number" in stored and self._claim(stored, existing, kind)
        items = [self(item, before[n] if n < len(before) else ABSENT) for n, item in enumerate(stored["items"])]
        if any(item is ABSENT for item in items):
            return existing
        if reused:
            existing.clear()
            (existing.update if kind is set else existing.extend)(items)
            return existing
        if hasattr(existing, "_make"):  # a named tuple
            return existing._make(items)
        return deque(items, stored["limit"]) if kind is deque else kind(items)

    def _object(self, stored: dict[str, Any], existing: Any) -> Any:
        self._made[stored["number"]], before = existing, attributes_of(existing) or {}
        for name, item in stored["items"].items():
            if (value := self(item, before.get(name, ABSENT), in_place=name == "_buffers")) is not ABSENT:
                vars(existing)[name] = value
        if self.exact:
            for name in before.keys() - stored["items"].keys():
                del vars(existing)[name]
        return existing
