"""Choosing a device, and the conditions under which every run computes."""

import platform
import re
import time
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
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda: torch finds no GPU on this machine; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@cache
def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"


def memory_of(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else psutil.virtual_memory().total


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
