"""Tools whose files are plain arrays, and what their conventions add to those."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.data.readers import plain
from bench.data.readers.containers import Container
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Part


def read(file: Container, reading: ReadOptions, usual: Sequence[str]) -> list[Part]:
    in_splits = {key.partition("/")[2] for key in file.arrays if key.partition("/")[0] in ("train", "valid", "test")}

    def parts(keys: Sequence[str], axes: str) -> list[Part]:
        return plain.read(file, reading.replace(key=reading.key or tuple(keys), axes=reading.axes or axes), usual)

    if {"u", "vx", "vy", "t", "x", "y", "dt", "dx"} <= in_splits:
        # PDEArena (Gupta and Brandstetter 2022). Its values are at cell centres, though x and y run from wall to wall.
        # Its t is no better a guide to the step than they are.
        return [
            replace(part, layout="PDEArena", times=None, lengths=_extent(part), periodic=[False], may_repeat_end=False)
            for part in parts(["u", "vx", "vy"], "ntxy")
        ]
    if grids := [key for key in in_splits if re.fullmatch(r"pde_\d+-\d+", key)]:
        # LPSDA and MP-PDE (Brandstetter et al. 2022). The latter stores each run at several resolutions.
        finest = max(grids, key=lambda key: int(key.rpartition("-")[2]))
        layout = "LPSDA" if "x" in in_splits else "MP-PDE"
        return [replace(part, layout=layout, periodic=["bc_left" not in in_splits]) for part in parts([finest], "ntx")]
    if "set_number" in file.attrs[""] and "tasks" in file.attrs:
        # Dedalus (Burns et al. 2020) cuts a run into sets. Only its Fourier axes, which wrap, are evenly spaced.
        tasks = {key.removeprefix("tasks/"): array for key, array in file.arrays.items() if key.startswith("tasks/")}
        tasks = {key: array for key, array in tasks.items() if np.all(array.attrs.get("grid_space", True))}
        run = re.sub(r"_s\d+$", "", str(file.path.with_suffix("")))
        return [
            replace(part, layout="Dedalus", run=run, params={}, periodic=_even(part), may_repeat_end=False)
            for part in plain.read(replace(file, arrays=tasks), reading, usual)
        ]
    return plain.read(file, reading, usual)


def _extent(part: Part) -> list[float]:
    return [float(f"{np.ptp(line):.12g}") for axis in "xy" if (line := part.coordinates.get(axis)) is not None]


def _even(part: Part) -> list[bool | None]:
    lines = [part.coordinates.get(axis) for axis in "xyz"]
    return [
        None if line is None else bool(np.allclose(np.diff(line, 2), 0, atol=1e-6 * np.ptp(line))) for line in lines
    ]
