"""The .mat files of the original FNO paper (Li et al. 2021), in MATLAB's axis order."""

import math

from bench.data.readers.containers import Container
from bench.data.readers.lazy import started
from bench.data.readers.parts import Field, Part, steady


def read(file: Container) -> list[Part] | None:
    if not file.kind.startswith("MATLAB"):
        return None
    shapes = {key: stored.shape for key, stored in file.arrays.items()}
    a, u, given, output = (shapes.get(key, ()) for key in ("a", "u", "input", "output"))
    if (a and a == u and min(a) > 1) or {"coeff", "sol"} <= shapes.keys():
        raise steady(file.path, "it pairs each input with one output")
    times = file.values("t")
    if len(u) == 4 and a == u[:3]:  # Navier–Stokes: u starts one frame after a
        times = None if times is None else times.ravel()
        apart = times is None or len(times) < 2 or math.isclose(2 * times[0], times[1], rel_tol=1e-3)
        frames = started(file.arrays["a"], file.arrays["u"], 3) if apart else file.arrays["u"]
        field = Field("vorticity", frames, "nxyt")
    elif len(output) == 3 and given == output[::2] and not file.arrays["output"][0, 0].values.any():
        # Burgers: frame 0 is blank
        field = Field("u", started(file.arrays["input"], file.arrays["output"][:, 1:], 1), "ntx")
    else:
        return None
    return [Part(file.path, "FNO", [field], times, lengths=[1], periodic=[True])]
