"""The .mat files of the original FNO paper (Li et al. 2021), in MATLAB's axis order."""

import math

from bench.data.readers.containers import Container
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
        field = Field.of(file, "u", "nxyt", "vorticity", start=file.arrays["a"] if apart else None)
    elif len(output) == 3 and given == output[::2] and not Field.of(file, "output", "ntx").read(*[range(1)] * 2).any():
        field = Field.of(file, "output", "ntx", "u", start=file.arrays["input"], skip=1)  # Burgers: frame 0 is blank
    else:
        return None
    return [Part(file.path, "FNO", [field], times, lengths=(1, 1), periodic=(True, True))]
