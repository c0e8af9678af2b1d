"""The project's own files: HDF5, NetCDF, and the .npz that holds inputs."""

from dataclasses import replace

from bench.core.problem import AXES
from bench.data import hdf5, netcdf
from bench.data.readers.containers import Container
from bench.data.readers.parts import Field, Part, Role

LAYOUT = "afno-bench"


def read(file: Container) -> list[Part] | None:
    attrs = file.attrs[""]
    if attrs.get("format") != hdf5.FORMAT or ("u" not in file.arrays and "Conventions" not in attrs):
        return None
    # The equation is left behind: it could name code to run, and the values may have been edited since.
    problem = hdf5.problem_of({"version": file.values("version"), **attrs}, file.path)
    times = file.arrays["time" if "Conventions" in attrs else "t"].values
    if "Conventions" in attrs:
        named = {key: array for key, array in file.arrays.items() if "role" in array.attrs}
        order = sorted(named, key=lambda key: named[key].attrs["position"])
        fields = [
            Field.of(
                file, key, netcdf.axes(named[key].dims), named[key].attrs["long_name"], role=named[key].attrs["role"]
            )
            for key in order
            if named[key].attrs["role"] != "parameter"
        ]
        params = [named[key].values for key in order if named[key].attrs["role"] == "parameter"]
    else:
        about, axes = attrs | file.arrays["u"].attrs, hdf5.axes(problem)
        channels = [about["channels"]] if isinstance(about["channels"], str) else about["channels"]
        inputs: dict[Role, tuple[str, tuple[str, ...]]] = {
            "static": (axes.replace("t", ""), problem.static),
            "forcing": (axes, problem.forcing),
            "mask": (axes.replace("tc", ""), ()),
        }
        fields = [Field.of(file, "u", about["axes"], components=channels)]
        fields += [
            Field.of(file, role, order, components=names, role=role)
            for role, (order, names) in inputs.items()
            if role in file.arrays
        ]
        params = list(file.arrays["params"].values.T)
    part = Part(
        file.path,
        LAYOUT,
        fields,
        times=times,
        coordinates={axis: file.values(axis) for axis in AXES if "Conventions" in attrs},
        spacings={"t": problem.dt} if len(times) == 1 else {},
        lengths=problem.lengths,
        periodic=problem.periodic,
        may_repeat_end=False,
        forced=problem.forced,
        params={parameter.name: values for parameter, values in zip(problem.params, params, strict=True)},
        split=attrs["split"] or None,
        input_frame=problem.history - 1,
    )
    if "m" not in (u := fields[0]).axes:
        return [part]
    members = (replace(u, array=u.array[:, number], axes=hdf5.axes(problem)) for number in range(u.array.shape[1]))
    return [replace(part, fields=[member], member=number) for number, member in enumerate(members)]
