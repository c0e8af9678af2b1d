"""What a user says about a file that the file does not say itself."""

import re
from typing import Any, Self

from pydantic import PositiveFloat, field_validator

from bench.core.settings import Settings


class ReadOptions(Settings):
    axes: str = ""  # a letter for each axis of the array: n trajectory, t time, c channel, x and y
    key: tuple[str, ...] = ()  # the arrays that become channels
    dt: PositiveFloat | None = None
    length: tuple[PositiveFloat, ...] = ()  # one for all axes, or one for each
    periodic: bool | str | None = None  # or the axes that wrap, such as "x"

    @field_validator("key", "length", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [item.strip() for item in value.split(",")]
        return [value] if isinstance(value, int | float) else value

    @field_validator("axes")
    @classmethod
    def _letters(cls, value: str) -> str:
        letters = re.sub(r"[\s,()]", "", value.lower()).replace("b", "n")
        if set(letters) - set("ntcxyz") or len(set(letters)) < len(letters) or (letters and "x" not in letters):
            raise ValueError("give each axis its own letter of n (trajectory), t, c (channel), x and y, such as ntx")
        return letters

    @field_validator("periodic")
    @classmethod
    def _wrapping(cls, value: bool | str | None) -> bool | str | None:
        if isinstance(value, str) and value.lower() not in ("x", "y", "xy"):
            raise ValueError("give true, false, or the axis that wraps: x or y")
        return value.lower() if isinstance(value, str) else value

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From options, where None stands for one that was left out."""
        return cls.parse({name: value for name, value in options.items() if value is not None}, "data options")

    def arguments(self) -> list[str]:
        """The options that say the same on the command line."""
        texts = {"axes": self.axes, "key": ",".join(self.key), "dt": self.dt, "length": ",".join(map(str, self.length))}
        words = [word for name, text in texts.items() if text for word in (f"--{name}", str(text))]
        if isinstance(self.periodic, str):
            return [*words, "--periodic-in", self.periodic]
        return words if self.periodic is None else [*words, "--periodic" if self.periodic else "--no-periodic"]
