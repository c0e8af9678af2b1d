"""Time steps that stay stable when a problem's grid, box or frame is changed."""

import math
from typing import Any, ClassVar

from pydantic import model_validator

from bench.core.simulator import Simulator


class ScaledSteps(Simulator):
    """Unless `substeps` is given, a step keeps the ratio to the cell's size that the class's defaults have."""

    step_power: ClassVar[int] = 1  # of the cell's size: 1 for waves and transport, 2 for explicit diffusion

    @model_validator(mode="before")
    @classmethod
    def _scale_substeps(cls, given: dict[str, Any]) -> dict[str, Any]:
        ratios = []
        for name in ("dt", "points", "length"):
            usual = cls.model_fields[name].default
            value = given.get(name, usual)
            if not isinstance(value, int | float) or not 1e-30 < value < 1e30:
                return given  # the setting's own check names the fault
            ratios.append(value / usual)
        dt, points, length = ratios
        substeps = cls.model_fields["substeps"].default * dt * (points / length) ** cls.step_power
        return {"substeps": max(1, math.ceil(substeps - 1e-9))} | given
