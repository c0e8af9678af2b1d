"""The one training loop."""

import time
from collections.abc import Callable

from bench.data.windows import Windows
from bench.system.cache import Entry
from bench.system.devices import wait_for
from bench.training import checkpoint
from bench.training.step import Stepper

CHECKPOINT_SECONDS = 20.0
REPORT_SECONDS = 2.0


def train(stepper: Stepper, windows: Windows, entry: Entry, report: Callable[[float], None]) -> float:
    """Train to the last step, going on from the entry's checkpoint if it has one. Returns the seconds spent."""
    first, earlier = checkpoint.restore(entry, stepper)
    total = stepper.training.steps
    stepper.model.train()
    # On a CPU this thread computes throughout, and its own time does not grow when other programs compete.
    clock = time.thread_time if stepper.device.type == "cpu" else time.monotonic
    began, saved, reported = clock(), time.monotonic(), time.monotonic()
    for step in range(first, total):
        stepper.calibrate(step, windows)
        stepper(step, *windows[step])
        now = time.monotonic()
        if now - reported >= REPORT_SECONDS:
            report((step + 1) / total)
            reported = now
        if now - saved >= CHECKPOINT_SECONDS:
            checkpoint.save(entry, stepper, step + 1, earlier + clock() - began)
            saved = time.monotonic()
    stepper.calibrate(total, windows)
    wait_for(stepper.device)
    stepper.model.eval()
    return earlier + clock() - began
