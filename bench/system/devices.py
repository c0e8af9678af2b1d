"""Choosing a device, and the conditions under which every run computes."""

import platform
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
import torch

from bench.core.errors import UsageError, choose
from bench.system import process


def pick_device(name: str | torch.device) -> torch.device:
    name = choose("device", str(name).removesuffix(":0"), ["auto", "cpu", "cuda"])
    if name == "cpu":
        return torch.device("cpu")
    if not (obstacle := _obstacle_to_cuda()):
        return torch.device("cuda")
    if name == "cuda":
        raise UsageError(f"--device cuda: {obstacle}; use --device cpu")
    if torch.cuda.device_count():
        warnings.warn(f"computing on the CPU, since {obstacle}", stacklevel=1)  # shown once, from this line
    return torch.device("cpu")


def _obstacle_to_cuda() -> str:
    if not torch.cuda.is_available():
        if torch.cuda.device_count():  # the driver lists its cards even where it is too old for this torch
            return f"this torch needs a driver for CUDA {torch.version.cuda}"
        return "torch finds no GPU on this machine"
    built = [int(number) for number in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    major, minor = torch.cuda.get_device_capability()
    if 10 * major + minor < min(built, default=0):
        return f"this torch has no kernels for a {torch.cuda.get_device_name()}; install one for an earlier CUDA"
    return ""


@cache
def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"


def memory_of(device: torch.device) -> int:
    if device.type == "cuda":  # the properties can be read without opening a context
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def seconds_for(work: Callable[[], object], device: torch.device) -> float:
    wait_for(device)
    began = time.perf_counter()
    work()
    wait_for(device)
    return time.perf_counter() - began


@contextmanager
def computing(threads: int = 1) -> Iterator[None]:
    """The same conditions for every run, whatever the caller or an earlier model has set; theirs return afterwards.

    Threads are fixed, so that numbers do not depend on how runs are spread. Products are in true float32, and
    denormal numbers, which are slow, count as zero.
    """
    with process.preserved(), torch.inference_mode(False):
        process.standardise(threads)
        yield
