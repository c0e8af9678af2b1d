"""What made a result: code, libraries and hardware. It names no host, user or folder."""

import hashlib
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import torch

from bench.accel import probes
from bench.system.devices import hardware

LIBRARIES = ("torch", "numpy", "scipy", "h5py", "neuraloperator", "deepxde", "PyWavelets", "mamba-ssm")
_PACKAGE = Path(__file__).parents[1]


@cache
def _software() -> dict[str, Any]:
    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    code = {"version": version("afno-bench"), "harness": hashlib.sha256(sources).hexdigest()[:12]}
    if (_PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(_PACKAGE), "describe", "--always", "--dirty", "--abbrev=12"]
            code["commit"] = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    libraries = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            libraries[name] = version(name)
    return {"code": code, "libraries": libraries}


def provenance(device: torch.device) -> dict[str, Any]:
    return _software() | {
        "device": device.type,
        "hardware": hardware(device),
        "threads": torch.get_num_threads(),
        "accel": probes.enabled(),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
    }
