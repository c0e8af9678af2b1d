"""neuraloperator's .pt files: the input `x` and the frames `y`."""

import numpy as np

from bench.data.readers.containers import Container
from bench.data.readers.lazy import started
from bench.data.readers.parameters import parameters
from bench.data.readers.parts import Field, Part, steady


def read(file: Container) -> list[Part] | None:
    if not file.kind.endswith(".pt") or not {"x", "y"} <= file.arrays.keys():
        return None
    x, y = file.arrays["x"].shape, file.arrays["y"].shape
    if len(x) == len(y) > 1 and (x[0], x[-1]) == (y[0], y[-1]) and x[1] in (1, y[1]):
        raise steady(file.path, f"x {x} and y {y} pair each input with one output")
    if len(x) not in (2, 3, 4) or (y[0], *y[2:]) != x or min(x[1:]) < 4:  # a short axis could be channels
        return None
    first, frames = file.arrays["x"], file.arrays["y"]
    if not np.allclose(frames[0, 0].values, first[0].values, rtol=1e-6, atol=0):
        if y[1] == y[-1]:
            return None  # time could as well be the last axis
        frames = started(first, frames, 1)
    field = Field("u", frames, "ntxyz"[: len(y)])
    return [Part(file.path, "neuraloperator", [field], params=parameters({}, file.arrays, x[0]))]
