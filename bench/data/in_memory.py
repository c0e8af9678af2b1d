"""Data that a Python caller holds, saved in the cache so that workers can read it and its results have a key."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xarray as xr

from bench.core.errors import UsageError, one_line
from bench.data.source import slug
from bench.system.files import commit, scratch, sha256


def as_path(data: Any, cache: Path) -> str:
    """A path stays as it is. An xarray Dataset or DataArray is saved as NetCDF, and an array or a tensor as .npy."""
    if data is None or isinstance(data, str | Path):
        return str(data or "")
    with scratch(cache / "data") as draft:
        if isinstance(data, xr.DataArray | xr.Dataset):
            name = (
                slug(str(data.attrs.get("title") or (isinstance(data, xr.DataArray) and data.name) or "dataset"))
                + ".nc"
            )
            _save_dataset(data.to_dataset(name=data.name or "u") if isinstance(data, xr.DataArray) else data, draft)
        else:
            name = "array.npy"
            _save_array(data, draft)
        path = cache / "data" / f"given-{sha256(draft)[:20]}" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            commit(draft, path)
        path.parent.touch()  # pruning goes by last use
    return str(path)


def _save_array(data: Any, path: Path) -> None:
    values = data.numpy(force=True) if isinstance(data, torch.Tensor) else data
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biufc":
        raise UsageError(f"data must be a path, an xarray Dataset or an array of numbers, not a {type(data).__name__}")
    if np.ma.is_masked(values):
        values = np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)
    with path.open("wb") as file:
        np.save(file, np.asarray(values), allow_pickle=False)


def _save_dataset(dataset: xr.Dataset, path: Path) -> None:
    import dask

    dataset = dataset.drop_encoding()  # it could pack the values into fewer bits than they now have
    dataset = dataset.reset_index([dim for dim in dataset.dims if getattr(dataset.indexes.get(dim), "nlevels", 1) > 1])
    owners: list[Any] = [dataset, *dataset.variables.values()]
    for owner in owners:
        attrs, owner.attrs = owner.attrs, {}
        for name, value in attrs.items():
            with suppress(ValueError):  # a ragged list, which NetCDF cannot hold either
                if (kind := np.asarray(value).dtype.kind) in "biufU":
                    owner.attrs[str(name)] = np.int8(value) if kind == "b" else value
    try:
        # In chunks, a dataset that is itself lazy is never loaded whole.
        with dask.config.set(scheduler="synchronous"):
            fields = {
                name: array.chunk("auto") for name, array in dataset.data_vars.items() if array.dtype.kind in "fc"
            }
            dataset.assign(fields).to_netcdf(path, engine="h5netcdf", invalid_netcdf=True)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise UsageError(f"the dataset cannot be stored as NetCDF ({one_line(error):.200})") from error
