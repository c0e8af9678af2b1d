"""Time and peak memory of training on all of a large file, as .npy and as compressed NetCDF and Zarr.

    python benchmarks/large_files.py FOLDER [GIGABYTES]

The first command checks and checksums the file. The second trains anew, with another number of steps.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import netCDF4
import numpy as np
import zarr

FRAMES, POINTS, DIMENSIONS = 201, 1024, ("sample", "time", "x")


def fill(array):
    """Waves that move by five cells a frame, rounded so that they compress as smooth fields do."""
    wave = np.sin(2 * np.pi * (np.arange(POINTS) - 5 * np.arange(FRAMES)[:, None]) / POINTS).round(3).astype("f4")
    for row in range(array.shape[0]):
        array[row] = np.roll(wave, row, 1) * np.float32(1 + row / array.shape[0])


def write(path, count):
    shape, chunks = (count, FRAMES, POINTS), (1, FRAMES, POINTS)
    if path.suffix == ".npy":
        fill(np.lib.format.open_memmap(path, "w+", "f4", shape))
    elif path.suffix == ".zarr":
        fill(
            zarr.open_group(path).create_array("u", shape=shape, chunks=chunks, dtype="f4", dimension_names=DIMENSIONS)
        )
    else:
        with netCDF4.Dataset(path, "w") as file:
            for name, size in zip(DIMENSIONS, shape, strict=True):
                file.createDimension(name, size)
            fill(file.createVariable("u", "f4", DIMENSIONS, zlib=True, complevel=1, shuffle=False, chunksizes=chunks))


def train(path, steps):
    """Processor seconds, seconds on the clock, and the peak memory in GB."""
    options = f"--axes ntx --periodic --model fno --jobs 1 --set train=1000000 --set grid={POINTS} --steps {steps}"
    environment, began = os.environ | {"BENCH_CACHE": str(path.parent / "cache")}, time.monotonic()
    command = [sys.executable, "-m", "bench", "run", "--data", path.name, *options.split()]
    child = subprocess.Popen(command, cwd=path.parent, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"bench run failed on {path.name}")
    return f"{usage.ru_utime + usage.ru_stime:.0f} s ({time.monotonic() - began:.0f} s), {usage.ru_maxrss / 1e6:.1f} GB"


if __name__ == "__main__":
    count = round(float(sys.argv[2] if len(sys.argv) > 2 else 10) * 1e9 / (4 * FRAMES * POINTS))
    for name in ("u.npy", "u.nc", "u.zarr"):
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
            # In a process of its own, since a child's peak memory starts from that of its parent.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write, path := Path(folder, name), count).result()
            print(f"| `{name}` | {train(path, 300)} | {train(path, 301)} |", flush=True)
