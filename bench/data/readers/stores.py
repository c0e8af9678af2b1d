"""The arrays of NetCDF 3 files and Zarr stores."""

from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from bench.core.trajectories import Array
from bench.data.readers import lazy
from bench.data.readers.containers import Container, blamed_on

_RAW: dict[str, Any] = {"mask_and_scale": False, "decode_times": False, "decode_timedelta": False, "cache": False}


def container_of(path: Path, kind: str) -> Container:
    container = Container(path, kind)
    groups = _zarr_groups(path) if kind == "Zarr" else {"": xr.open_dataset(path, engine="scipy", **_RAW)}
    for group, dataset in sorted(groups.items()):
        attrs = container.attrs[group] = dict(dataset.attrs)
        for name, stored in sorted(dataset.variables.items()):  # Zarr lists them in any order
            if stored.dtype.kind in "biufc":
                chunks = stored.encoding.get("preferred_chunks", {})
                read = partial(_read, path, str(name), stored if kind == "Zarr" else None)
                array = lazy.variable(stored.shape, stored.dtype, read, stored.dims, preferred_chunks=chunks)
                # Zarr's fill value is also what unwritten chunks hold, and is zero unless the writer chose one.
                zero = kind == "Zarr" and stored.attrs.get("_FillValue") == 0 and "scale_factor" not in stored.attrs
                array.attrs = {key: value for key, value in stored.attrs.items() if not (zero and key == "_FillValue")}
                container.arrays[f"{group}/{name}".lstrip("/")] = lazy.decoded(array, netcdf=kind != "Zarr")
            elif stored.ndim == 1:
                attrs[str(name)] = stored.values.astype("U200").tolist()
        dataset.close()
    return container


def _zarr_groups(path: Path) -> dict[str, xr.Dataset]:
    """xarray opens only groups whose arrays all name their dimensions."""
    import zarr

    def plain(array: Any) -> xr.Variable:
        dims = names(array) or [f"dim_{axis}_{size}" for axis, size in enumerate(array.shape)]
        chunks = dict(zip(dims, array.chunks, strict=True))
        wrapped = lazy.variable(array.shape, array.dtype, array.__getitem__, dims, preferred_chunks=chunks)
        wrapped.attrs = array.attrs.asdict()
        return wrapped

    def names(array: Any) -> Any:
        return array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)

    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return {"": xr.Dataset({"u": plain(root)})}
    groups = {}
    for place, group in [("", root), *root.members(max_depth=None)]:
        if isinstance(group, zarr.Group):
            arrays = dict(group.arrays())
            if all(names(array) is not None for array in arrays.values() if array.ndim):
                groups[place] = xr.open_dataset(path, engine="zarr", group=place, consolidated=False, **_RAW)
            else:
                variables = {name: plain(array) for name, array in arrays.items()}
                groups[place] = xr.Dataset(variables, attrs=group.attrs.asdict())
    return groups


def _read(path: Path, name: str, stored: xr.Variable | None, index: lazy.Index) -> Array:
    """A Zarr array holds no file open. A NetCDF file is opened again for each read."""
    with blamed_on(path):
        if stored is not None:
            return stored[index].values
        with xr.open_dataset(path, engine="scipy", **_RAW) as dataset:
            return dataset.variables[name][index].values
