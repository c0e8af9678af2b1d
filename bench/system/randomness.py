"""The generators of random numbers: seeding all the global ones, and storing the state of any one."""

import random
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from bench.system.installed import is_installed

CPU = torch.device("cpu")
GENERATORS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)
# Those that users keep in global variables, by name, each with the state that it had after the import.
_ADOPTED: dict[str, tuple[Any, Any]] = {}


def adopt(name: str, generator: Any) -> None:
    """Count a generator among the global ones. `seeded` puts it back to the state that it has now."""
    if not isinstance(generator, random.SystemRandom):
        _ADOPTED[name] = generator, state_of(generator)


def _others() -> dict[str, Any]:
    return {"numpy": np.random, "python": random} | {name: generator for name, (generator, _) in _ADOPTED.items()}


def state_of(generator: Any) -> Any:
    """The state of one of GENERATORS, or of the module `random` or `numpy.random`, as JSON values."""
    if isinstance(generator, torch.Generator):
        return generator.get_state().numpy().tobytes().hex()
    if isinstance(generator, np.random.Generator):
        return _listed(generator.bit_generator.state)
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    return _listed(generator.get_state(legacy=False))


def set_state_of(generator: Any, state: Any) -> None:
    if isinstance(generator, torch.Generator):
        generator.set_state(torch.frombuffer(bytearray.fromhex(state), dtype=torch.uint8))
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif generator is random or isinstance(generator, random.Random):
        generator.setstate((state[0], tuple(state[1]), state[2]))
    else:
        generator.set_state(state)


def _listed(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _listed(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state


def random_state(device: torch.device = CPU) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The state of every global generator: torch's as tensors, the others' as JSON values."""
    tensors = {"cpu": torch.get_rng_state()}
    if device.type == "cuda":
        tensors["cuda"] = torch.cuda.get_rng_state(device)
    return tensors, {name: state_of(generator) for name, generator in _others().items()}


def set_random_state(tensors: Mapping[str, Tensor], values: Mapping[str, Any], device: torch.device = CPU) -> None:
    """Go on from what `random_state` gave. A generator that it lacks, such as a GPU's, is left as it is."""
    torch.set_rng_state(tensors["cpu"])
    if device.type == "cuda" and "cuda" in tensors:
        torch.cuda.set_rng_state(tensors["cuda"], device)
    for name, generator in _others().items():
        if name in values:
            set_state_of(generator, values[name])


@contextmanager
def keeping_random_state(device: torch.device = CPU) -> Iterator[None]:
    """What is drawn within this block does not change what is drawn after it."""
    before = random_state(device)
    try:
        yield
    finally:
        set_random_state(*before, device)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Within this block, all random numbers follow from `seed`. The caller's generators are restored after it."""
    with keeping_random_state(device), _without_entropy():
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        np.random.seed(seed % 2**32)
        random.seed(seed)
        for generator, state in _ADOPTED.values():
            set_state_of(generator, state)
        yield


@contextmanager
def _without_entropy() -> Iterator[None]:
    """A user's `default_rng()` or `Random()` without a seed takes one from torch's generator, not from the system.

    Libraries keep the system's: they make such generators once a process, which would shift the first run's draws.
    """
    system_bits, python_seed = secrets.randbits, random.Random.seed

    def bits(count: int, depth: int = 1) -> int:
        if is_installed(sys._getframe(depth).f_code.co_filename):
            return system_bits(count)
        return int(torch.randint(2**62, (), device=CPU))

    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        python_seed(generator, bits(128, depth=3) if a is None else a, version)  # called through Random.__init__

    with patch.object(np.random.bit_generator, "randbits", bits), patch.object(random.Random, "seed", seed):
        yield
