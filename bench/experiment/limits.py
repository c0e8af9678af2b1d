"""The most that a request may ask for, as docs/running.md states it. No torch is needed, so refusals are quick."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from bench.core.errors import UsageError

COUNTS = {"seeds": 10_000, "jobs": 1024, "threads": 1024, "trials": 10_000}
# By the last part of a key, whichever model or PDE owns it.
SETTINGS = {
    **dict.fromkeys(["steps", "warmup_steps", "batch"], 100_000_000),
    **dict.fromkeys(["train", "valid", "test", "grid", "points"], 10_000_000),
    **dict.fromkeys(["window", "rollout", "train_steps", "test_steps", "warm_up", "substeps"], 10_000_000),
    **dict.fromkeys(["horizon", "history", "members", "layers"], 10_000),
}
RUNS = 200_000  # in one command
COMBINATIONS = 10_000  # of a case's coefficients
SUITES = 1000  # that one suite includes, at any depth
DEPTH = 20
SUITE_BYTES = 1 << 18
WEIGHT_TENSORS = 10_000  # in one model


def check(what: str, amount: float, most: int) -> None:
    if amount > most:
        raise UsageError(f"{what:.80} is over the limit of {most:,}")


def check_count(option: str, count: object) -> None:
    if count is not None and not (isinstance(count, Integral) and 1 <= int(count) <= COUNTS[option]):
        raise UsageError(f"--{option} must be a count from 1 to {COUNTS[option]:,}, not {count!r:.30}")


def check_settings(values: Mapping[str, Any]) -> None:
    for key, given in values.items():
        if most := SETTINGS.get(key.rpartition(".")[2].lower()):
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()):
                    check(key, float(value) if isinstance(value, str) else value, most)
