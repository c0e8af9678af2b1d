"""What a user says about a file that the file does not say itself."""

import re
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from bench.core.problem import AXES
from bench.core.settings import Settings


class ReadOptions(Settings):
    """How to read a user's data. Each option takes the place of what the file says.

    Attributes:
        axes: a letter for each axis of the array: n trajectory, m member of an ensemble, t time, c channel, x, y and z.
        key: the arrays that become channels.
        static, forcing: the arrays or channels that are inputs, fixed in time and changing in time.
        shape: the points of each axis, where the array holds the grid as one flat axis.
        dt: the time between frames.
        length: the size of the box; one for all axes, or one for each.
        periodic: whether the axes wrap, or the letters of those that do.
    """

    first_fields = "axes key dt length periodic"

    axes: str = ""
    key: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    forcing: tuple[str, ...] = ()
    shape: tuple[PositiveInt, ...] = Field(default=(), max_length=len(AXES))
    dt: PositiveFloat | None = None
    length: tuple[PositiveFloat, ...] = ()
    periodic: bool | str | None = None

    @field_validator("key", "static", "forcing", "shape", "length", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        """One value or several, and any text among them may list several with commas."""
        listed = []
        for item in [value] if not isinstance(value, Iterable) or isinstance(value, str) else value:
            listed += [word.strip() for word in item.split(",")] if isinstance(item, str) else [item]
        return listed

    @field_validator("axes")
    @classmethod
    def _letters(cls, value: str) -> str:
        letters = re.sub(r"[\s,()]", "", value.lower()).replace("b", "n")
        space = "".join(sorted(set(letters) - set("nmtc")))
        if letters and (len(set(letters)) < len(letters) or not space or not AXES.startswith(space)):
            raise ValueError("give each axis its own letter of n (trajectory), t, c (channel), x, y and z, such as ntx")
        return letters

    @field_validator("periodic")
    @classmethod
    def _wrapping(cls, value: bool | str | None) -> bool | str | None:
        if isinstance(value, str) and not re.fullmatch(f"[{AXES}]+", value := value.lower().replace(",", "")):
            raise ValueError("give true, false, or the axes that wrap, such as x or xz")
        return value

    @model_validator(mode="after")
    def _one_role(self) -> Self:
        if both := set(self.static) & set(self.forcing):
            raise ValueError(f"{min(both)} cannot be both static and a forcing")
        return self

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From options, where None stands for one that was left out."""
        return cls.parse({name: value for name, value in options.items() if value is not None}, "data options")

    def inputs(self) -> dict[str, Literal["static", "forcing"]]:
        """The role of each input that is named, by its name in lower case."""
        roles: tuple[Literal["static", "forcing"], ...] = "static", "forcing"
        return {name.lower(): role for role in roles for name in getattr(self, role)}

    def arguments(self) -> list[str]:
        """The options that say the same on the command line."""
        words = []
        for name in ReadOptions.model_fields:
            value = getattr(self, name)
            if isinstance(value, bool):
                words.append("--periodic" if value else "--no-periodic")
            elif value:
                text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
                words += ["--periodic-in" if name == "periodic" else f"--{name}", text]
        return words
