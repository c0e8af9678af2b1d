"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from bench.core.model import Model
from bench.core.rollout import fields_per_pass
from bench.data.windows import Windows
from bench.system.cache import Entry
from bench.system.devices import wait_for
from bench.training import checkpoint, state
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer

CHECKPOINT_SECONDS = 20.0
REPORT_SECONDS = 2.0
POINTS = 40  # of a learning curve

Report = Callable[[float, str], None]  # takes the share of the steps that is done, and the latest errors in words


@dataclass
class History:
    """How training has gone so far.

    Attributes:
        points: (step, mean training loss since the point before, validation error or NaN).
        seconds: spent on training, without validation. On a CPU it is processor time.
        chosen: the step whose weights are kept.
    """

    points: list[tuple[int, float, float]] = field(default_factory=list)
    seconds: float = 0.0
    chosen: int = 0

    def latest(self) -> str:
        errors = [error for *_, error in self.points if not math.isnan(error)]
        words = [f"loss {loss:.2e}" for _, loss, _ in self.points[-1:]] + [f"validation {e:.2e}" for e in errors[-1:]]
        return ", ".join(words)


def evenly(steps: int, count: int) -> set[int]:
    """At most `count` step counts, evenly spaced, that end with `steps`."""
    return {math.ceil(steps * part / count) for part in range(1, count + 1)}


def train(
    model: Model,
    windows: Windows,
    recipe: Recipe,
    entry: Entry,
    report: Report,
    validate: Callable[[Model], float] | None = None,
    checks: int = 5,
) -> History:
    """Train to the last step, going on from the entry's checkpoint if it has one.

    Args:
        validate: gives a model's validation error. It is called `checks` times, evenly over the steps.
    """
    device = model.scaling.increment.device
    # On a CPU this thread computes throughout, and its own time does not grow when other programs compete.
    clock = time.thread_time if device.type == "cpu" else time.monotonic
    began = clock()
    _prepare(model.train(), windows)
    if not any(weight.requires_grad for weight in model.parameters()):
        model.eval()
        return History(seconds=clock() - began)
    trainer, checked = Trainer(model, recipe), evenly(recipe.steps, checks) if validate else set()
    recorded = evenly(recipe.steps, POINTS) | checked
    saved = checkpoint.restore(entry, trainer) or {"step": 0, "history": {}, "loss": torch.zeros(()), "best": None}
    history, best = History(**saved["history"]), saved["best"]
    total_loss: Tensor = saved["loss"].to(device)  # since the last point
    began -= history.seconds
    last_saved = last_reported = time.monotonic()
    for step in range(saved["step"], recipe.steps):
        trainer.calibrate(step, windows)
        total_loss = total_loss + trainer(step, windows[step]).float()
        if (done := step + 1) in recorded:
            loss, error = float(total_loss) / (done - (history.points[-1][0] if history.points else 0)), math.nan
            total_loss = torch.zeros_like(total_loss)
            if done == recipe.steps:
                trainer.calibrate(done, windows)
            if validate and done in checked:
                paused = clock()
                with trainer.evaluating():
                    error = validate(model)
                    if recipe.select == "best" and error < (best[0] if best else math.inf):
                        best, history.chosen = (error, state.capture(model)), done
                began += clock() - paused
            history.points.append((done, loss, error))
        if (now := time.monotonic()) - last_reported >= REPORT_SECONDS:
            report(done / recipe.steps, history.latest())
            last_reported = now
        if now - last_saved >= CHECKPOINT_SECONDS:
            history.seconds = clock() - began
            checkpoint.save(entry, trainer, {"step": done, "history": vars(history), "loss": total_loss, "best": best})
            last_saved = time.monotonic()
    trainer.swap_average()
    if best:
        state.restore(model, *best[1])
    wait_for(device)
    model.eval()
    report(1.0, history.latest())
    return replace(history, seconds=clock() - began, chosen=history.chosen or recipe.steps)


def _prepare(model: Model, windows: Windows) -> None:
    if model.defines("fit"):
        with torch.no_grad():
            model.fit(windows.pairs(fields_per_pass(model.problem.grid, model.scaling.increment.device)))
    state.materialise(model, windows[0])
