"""Deciding whether a quick path may be taken."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, wraps
from unittest.mock import patch


def enabled() -> bool:
    """False if the user has asked for the plain path everywhere."""
    return os.environ.get("BENCH_ACCEL") != "0"


def plain() -> AbstractContextManager[object]:
    """Within this block no quick path is taken."""
    return patch.dict(os.environ, BENCH_ACCEL="0")


def probe(trial: Callable[[], object]) -> Callable[[], bool]:
    """Turns a trial into a question that is asked once a process. A trial that raises has failed.

    It runs in a thread of its own, out of reach of the caller's autocast, gradient mode or count of operations.
    """

    @cache
    @wraps(trial)
    def passed() -> bool:
        with ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(trial)
        return outcome.exception() is None and bool(outcome.result())

    return passed
