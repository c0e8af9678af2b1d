"""PDEBench's four HDF5 layouts (Takamoto et al. 2022)."""

import re
from typing import Any

import yaml

from bench.data.readers.containers import Container
from bench.data.readers.parameters import parameters
from bench.data.readers.parts import Field, Part, steady

_IN_NAME = re.compile(r"_(beta|Nu|Rho|Eta|Zeta|M)(\d+\.?\d*(?:e-?\d+)?)")


def read(file: Container) -> list[Part] | None:
    keys = file.arrays.keys()
    if {"tensor", "nu"} <= keys:
        raise steady(file.path, "it is PDEBench's Darcy flow")
    if {"tensor", "x-coordinate"} <= keys:
        return _scalar(file)
    if {"density", "pressure", "Vx"} <= keys:
        return [_compressible(file)]
    if {"velocity", "particles", "force", "t"} <= keys:
        return [_incompressible(file)]
    groups = sorted((key[:-5] for key in keys if re.fullmatch(r"\d+/data", key)), key=int)
    return [_sample(file, group) for group in groups] if groups and f"{groups[0]}/grid/x" in keys else None


def _on_cells(file: Container, fields: list[Field], periodic: bool | None) -> Part:
    named = {name.lower(): float(value) for name, value in _IN_NAME.findall(file.path.name)}
    return Part(
        file.path,
        "PDEBench",
        fields,
        times=file.values("t-coordinate"),
        coordinates={axis: file.values(f"{axis}-coordinate") for axis in "xyz"},
        periodic=[periodic],
        may_repeat_end=False,
        forced=False,
        params=named | {name.lower(): value for name, value in parameters(file.attrs[""]).items()},
        test_share=0.1,
    )


def _scalar(file: Container) -> list[Part]:
    tensor = file.arrays["tensor"]
    if len(tensor.shape) == 4 and "y-coordinate" not in file.arrays:  # as generated: a leading axis of devices
        return [_on_cells(file, [Field("u", tensor[n], "ntx")], True) for n in range(tensor.shape[0])]
    axes = "nt" + "".join(axis for axis in "xyz" if f"{axis}-coordinate" in file.arrays)
    return [_on_cells(file, [Field.of(file, "tensor", axes, "u")], True)]


def _compressible(file: Container) -> Part:
    keys = [key for key in ("density", "pressure", "Vx", "Vy", "Vz") if key in file.arrays]
    axes = "nt" + "xyz"[: len(keys) - 2]
    axes = axes[1:] if len(file.arrays["density"].shape) < len(axes) else axes  # the single test cases
    name = file.path.name.lower()
    periodic = True if "periodic" in name else False if "_trans" in name else None
    return _on_cells(file, [Field.of(file, key, axes) for key in keys], periodic)


def _config(text: str) -> Any:
    return yaml.load(text, yaml.CSafeLoader) or {}


def _sample(file: Container, group: str) -> Part:
    space = "".join(axis for axis in "xyz" if f"{group}/grid/{axis}" in file.arrays)
    return Part(
        file.path,
        "PDEBench",
        [Field.of(file, f"{group}/data", f"t{space}c", "u")],
        times=file.values(f"{group}/grid/t"),
        coordinates={axis: file.values(f"{group}/grid/{axis}") for axis in space},
        periodic=[False],
        may_repeat_end=False,
        params=parameters(_config(file.attrs[group].get("config", "")).get("sim", {})),
        test_share=-0.1,
    )


def _incompressible(file: Container) -> Part:
    fields = [
        Field.of(file, "velocity", "ntxyc", components=["velocity_x", "velocity_y"]),
        Field.of(file, "particles", "ntxyc"),
        Field.of(file, "force", "nxyc", components=["force_x", "force_y"], role="static"),
    ]
    return Part(file.path, "PDEBench", fields, file.values("t"), lengths=[1], periodic=[False])
