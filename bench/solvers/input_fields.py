"""The static fields, the forcing and the mask that a simulator gives one trajectory."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from bench.core.errors import UsageError
from bench.solvers.calls import blamed
from bench.solvers.states import same_but_for_ones, tensor_of

RESERVED = {"state", "grid", "rng", "dt", "split"}


class InputFields:
    """What `Simulator.inputs` returned, checked, and in double precision on a grid of `shape`.

    Attributes:
        static, forcing: the names of the fields that stay fixed, and of those that change in time.
        fixed: the static fields and the mask by name, each (*grid).
    """

    def __init__(self, given: Any, shape: tuple[int, ...], who: str, owner: type) -> None:
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise UsageError(f"{who} must return a dict of fields by name, not {type(given).__name__}")
        if taken := RESERVED & given.keys():
            raise UsageError(f"{who} names a field {min(taken)!r}, which means something else to step; rename it")
        if callable(given.get("mask")):
            raise UsageError(f"{who} must give the mask as an array; it cannot change in time")
        self._given, self._shape, self._who, self._owner = given, shape, who, owner
        self._valid = self._on_grid("mask", given.get("mask", True)) != 0
        if not self._valid.any():
            raise UsageError(f"{who} masks every cell; the mask is True where a cell holds data")
        self.forcing = tuple(name for name, value in given.items() if callable(value))
        self.static = tuple(name for name in given if name not in {*self.forcing, "mask"})
        self.fixed = {name: self._finite(name, given[name]) for name in self.static}
        if "mask" in given:
            self.fixed["mask"] = self._valid

    @property
    def names(self) -> tuple[str, ...]:
        return *self.fixed, *self.forcing

    def at(self, time: float) -> dict[str, Tensor]:
        """The forcing by name, each (*grid)."""
        with blamed(f"the forcing of {self._who}", self._owner):
            return {name: self._finite(name, self._given[name](time)) for name in self.forcing}

    def _on_grid(self, name: str, value: Any) -> Tensor:
        field = tensor_of(value, f"{self._who}, for {name},").cpu()
        if same_but_for_ones(tuple(field.shape), self._shape):
            field = field.reshape(self._shape)
        fits = field.dim() == len(self._shape) and all(
            n in (1, m) for n, m in zip(field.shape, self._shape, strict=True)
        )
        if field.is_complex() or not (fits or field.numel() == 1):
            kind = "complex values" if field.is_complex() else f"shape {tuple(field.shape)}"
            raise UsageError(f"{self._who} gave {name} {kind}; it must be real, on the grid {self._shape}")
        return (field if fits else field.reshape(())).double().expand(self._shape).clone()

    def _finite(self, name: str, value: Any) -> Tensor:
        field = self._on_grid(name, value)
        if not (field.isfinite() | ~self._valid).all():
            raise UsageError(f"{self._who} gave {name} values that are not finite")
        return field
