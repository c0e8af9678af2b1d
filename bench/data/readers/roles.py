"""Which of the fields that a reader found are predicted, which are inputs, and which are left out."""

from dataclasses import replace

import numpy as np

from bench.core.errors import choose
from bench.core.trajectories import Array
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Field, Part, Role


def narrowed(part: Part, reading: ReadOptions) -> Part:
    """With the fields that the options choose, the predicted ones first. By default, those that the reader chose."""
    by_name, asked = {item.name: item for item in part.fields}, reading.inputs()
    keyed = [by_name[choose(f"field in {part.path}", key, by_name)] for key in reading.key]
    state = keyed or [item for item in part.fields if item.role == "state"]

    def role_of(item: Field) -> Role:
        if wanted := next((role for name, role in asked.items() if name.rpartition("/")[2] == item.name.lower()), None):
            return wanted
        if item in state:
            return "static" if "t" not in item.axes and any("t" in other.axes for other in state) else "state"
        if asked.keys() & {name.lower() for name in item.channels}:
            return item.role
        return "unused" if item.role == "state" or (item.role == "static" and reading.static) else item.role

    fields = [replace(item, role=role_of(item)) for item in dict.fromkeys([*state, *part.fields])]
    return replace(
        part,
        fields=[item for item in fields if item.role != "unused"],
        params={name: values for name, values in part.params.items() if name.lower() not in asked},
        unused=[*(item.name for item in fields if item.role == "unused"), *part.unused],
    )


def without_stray_inputs(parts: list[Part], reading: ReadOptions) -> list[Part]:
    """Of the static fields that nobody named, those go that some parts lack, or that copy a frame, as u0 does."""
    named = {word.lower().rpartition("/")[2] for word in (*reading.static, *reading.key)}
    held = [{f.name: f for f in part.fields if f.role == "static" and f.name.lower() not in named} for part in parts]
    stray = {name: "not in every file" for name in set[str]().union(*held) if not all(name in some for some in held)}
    stray |= {name: "a copy of a frame" for name, item in held[0].items() if _copies_a_frame(parts[0], item)}
    notes = [f"{name} ({why})" for name, why in sorted(stray.items())]
    return [
        replace(part, fields=[f for f in part.fields if f.name not in stray], unused=[*part.unused, *notes])
        if stray
        else part
        for part in parts
    ]


def _copies_a_frame(part: Part, item: Field) -> bool:
    """Whether it is the first or the last frame of channels that move, in the first few trajectories."""
    rows = range(min(part.count, 4))
    values = np.nan_to_num(part.read(item, rows, range(1)))

    def same(one: Array, other: Array) -> bool:
        return np.allclose(one, other, rtol=0, atol=1e-5 * np.ptp(values.real.astype(float)))

    ends = []
    for state in (other for other in part.fields if other.role == "state"):
        first, last = (np.nan_to_num(part.read(state, rows, range(at, at + 1))) for at in (0, part.frames - 1))
        pairs = zip(np.moveaxis(first, 2, 0), np.moveaxis(last, 2, 0), strict=True)
        ends += [end for pair in pairs if not np.array_equal(*pair) for end in pair]
    return bool(values.any()) and all(any(same(channel, end) for end in ends) for channel in np.moveaxis(values, 2, 0))
