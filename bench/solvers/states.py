"""Between a simulator's own form of a state and the one tensor, (batch, value), that holds it between frames."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError

Shape = tuple[int, ...]


def tensor_of(value: Any, who: str) -> Tensor:
    """An array of either library, or a number, as a tensor."""
    if isinstance(value, Tensor):
        return value.detach()
    array = np.array(value)
    if array.dtype.kind not in "biufc":
        raise UsageError(f"{who} returned {value!r:.40}, where an array is needed")
    return torch.from_numpy(array)


def handed(tensor: Tensor, numpy: bool) -> Any:
    """A copy for a simulator's own code, which may change it in place. NumPy gets double precision."""
    if not numpy:
        return tensor.clone()
    return (
        tensor.cpu().numpy().astype(bool if tensor.dtype == torch.bool else complex if tensor.is_complex() else float)
    )


def parts_of(value: Any, who: str) -> list[Tensor]:
    """The arrays of a state: itself, or the entries of a tuple or a dict."""
    if isinstance(value, Mapping):
        value = list(value.values())
    several = isinstance(value, tuple | list) and any(np.ndim(part) for part in value[:64])
    return [tensor_of(part, who) for part in (value if several else [value])]


def same_but_for_ones(first: Shape, second: Shape) -> bool:
    return [size for size in first if size != 1] == [size for size in second if size != 1]


class Layout:
    """The form of a state, learned from an example: its container, and the shape of each array in it."""

    def __init__(self, example: Any, who: str) -> None:
        parts = parts_of(example, who)
        self.keys = list(example) if isinstance(example, Mapping) else None
        self.several = len(parts) > 1 or (isinstance(example, tuple | list) and len(example) == 1)
        self.shapes: list[Shape] = [tuple(part.shape) for part in parts]
        self.complex = [part.is_complex() for part in parts]

    def pack(self, state: Any, who: str, batch: int | None = None) -> Tensor:
        """(batch, value), from one state or, if `batch` is given, from so many along a first axis."""
        if self.keys is not None and isinstance(state, Mapping) and state.keys() == set(self.keys):
            state = [state[key] for key in self.keys]
        parts, lead = parts_of(state, who), () if batch is None else (batch,)
        if len(parts) == 1 < len(self.shapes) and parts[0].dim() > len(lead):
            parts = list(parts[0].unbind(len(lead)))
        elif len(parts) > 1 == len(self.shapes) and len({part.shape for part in parts}) == 1:
            parts = [torch.stack(parts, len(lead))]
        found, wanted = [tuple(part.shape) for part in parts], [(*lead, *shape) for shape in self.shapes]
        if len(found) != len(wanted) or not all(map(same_but_for_ones, found, wanted)):
            raise UsageError(f"{who} returned shape {_listed(found)}, and the state has shape {_listed(wanted)}")
        if any(part.is_complex() and not was for part, was in zip(parts, self.complex, strict=True)):
            raise UsageError(f"{who} returned complex values for a real state; take their real part")
        return torch.cat([part.reshape(batch or 1, -1) for part in parts], 1)

    def split(self, packed: Tensor) -> list[Tensor]:
        """Each array of the state, as (batch, *shape)."""
        pieces = packed.split([math.prod(shape) for shape in self.shapes], 1)
        return [
            (piece if is_complex else piece.real).reshape(len(packed), *shape)
            for piece, shape, is_complex in zip(pieces, self.shapes, self.complex, strict=True)
        ]

    def unpack(self, packed: Tensor, batched: bool, numpy: bool) -> Any:
        """The state as the simulator's code knows it. Unless `batched`, `packed` holds one."""
        parts = [handed(part if batched else part[0], numpy) for part in self.split(packed)]
        if self.keys is not None:
            return dict(zip(self.keys, parts, strict=True))
        return tuple(parts) if self.several else parts[0]


def _listed(shapes: list[Shape]) -> str:
    return " and ".join(map(str, shapes[:4]))
