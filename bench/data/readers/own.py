"""The project's own HDF5 format."""

from bench.data import hdf5
from bench.data.readers.containers import Container
from bench.data.readers.parts import Field, Part

LAYOUT = "afno-bench HDF5"


def read(file: Container) -> list[Part] | None:
    if file.attrs[""].get("format") != hdf5.FORMAT:
        return None
    # The equation is left behind: it could name code to run, and the values may have been edited since.
    problem, about = hdf5.problem_of(file.attrs[""], file.path), file.attrs["u"]
    params = zip(problem.params, file.arrays["params"].whole().T, strict=True)
    part = Part(
        file.path,
        LAYOUT,
        [Field.of(file, "u", about["axes"], components=about["channels"])],
        times=file.values("t"),
        dt=problem.dt if file.arrays["t"].shape == (1,) else None,
        lengths=problem.lengths,
        periodic=problem.periodic,
        may_repeat_end=False,
        forced=problem.forced,
        params={parameter.name: values for parameter, values in params},
        split=file.attrs[""]["split"] or None,
    )
    return [part]
