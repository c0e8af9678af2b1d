"""The contract of a source of trajectories: one split of a simulation or of a user's file."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bench.core.problem import Parameter, Problem
from bench.core.settings import Settings, digest
from bench.core.trajectories import Array, Split, Trajectories
from bench.system.cache import Entry


class Source(Settings):
    """A recipe, cheap to make and to send to a worker. Nothing is read until `open`."""

    name: str
    split: Split
    count: int  # trajectories
    steps: int  # each has one frame more

    @property
    @abstractmethod
    def identity(self) -> tuple[object, ...]:
        """All that decides the values, and nothing that differs between machines."""

    @abstractmethod
    def problem(self) -> Problem: ...

    @abstractmethod
    def open(self, cache: Path, device: torch.device) -> Trajectories: ...

    def prepare(self, cache: Path, device: torch.device) -> None:
        """Put into the cache whatever runs will need."""
        self.open(cache, device)

    def seconds_to_make(self, device: torch.device) -> float:
        """About how long `open` takes with an empty cache."""
        return 0.0

    @property
    def key(self) -> str:
        return digest(self.identity, self.split, self.count, self.steps)

    def entry(self, cache: Path) -> Entry:
        return Entry(cache / "data" / f"{slug(self.name)}-{self.split}-{self.key}")


def slug(name: str) -> str:
    """A name made safe for a file."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "unnamed"


def describe_parameters(names: Sequence[str], values: Array, others: Array | None = None) -> tuple[Parameter, ...]:
    """Parameters with their scaling, from their (trajectory, parameter) values.

    One that varies is standardised, on a log scale if it is positive; a constant one is passed as it is.
    `others` are values that models will meet outside training, which a logarithm must suit too.
    """
    described = []
    lowest = (values if others is None else np.concatenate([values, others])).min(0)
    for name, column, least in zip(names, values.T, lowest, strict=True):
        parameter = Parameter(name=name, value=float(np.median(column)))
        if np.ptp(column) > 0:
            log = bool(least > 0)
            seen = np.log(column) if log else column
            parameter = parameter.replace(varies=True, log=log, shift=float(seen.mean()), scale=float(seen.std()))
        described.append(parameter)
    return tuple(described)
