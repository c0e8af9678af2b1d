"""Whether a run can work here, and about how long it takes, found out before it starts."""

import math
from collections.abc import Sequence
from contextlib import suppress

import torch

from bench.core.devices import computing, memory_of
from bench.core.errors import NotApplicable, UsageError
from bench.core.problem import Problem
from bench.core.registry import MODELS
from bench.core.rollout import fields_per_pass
from bench.core.settings import digest
from bench.evaluation import cost
from bench.study import estimate
from bench.study.provenance import hardware
from bench.study.runs import Recipe, Run
from bench.study.store import Store
from bench.study.tasks import Workplace

SCORING = 2.5e-8  # seconds to score one value of one frame, on a CPU
OVERHEAD = 0.15  # seconds a run, for files and diagnostics
GUESS = 1e-6  # seconds a point of a batch, for a model that is not timed
WORTH_TIMING = 100  # steps


class Feasibility:
    """With `thorough`, every model is tried. Otherwise users' models are only built, since a crash in one
    must cost its own run and not the command. With a `scheduler`, this machine's memory says nothing."""

    def __init__(self, place: Workplace, store: Store, thorough: bool = False, scheduler: str | None = None) -> None:
        self.place, self.store, self.thorough, self.remote = place, store, thorough, bool(scheduler)
        self.machine = scheduler or hardware(place.device), place.threads
        self._objections: dict[str, str] = {}
        self._seconds: dict[str, tuple[float, float]] = {}

    def objection(self, runs: Sequence[Run], problem: Problem) -> str:
        """Why the recipe of these runs does not apply to the problem, if it does not."""
        if self.store.is_done(runs[0].key):
            return ""
        recipe = runs[0].recipe
        if (kind := _kind(recipe, problem)) not in self._objections:
            self._objections[kind] = ""
            try:
                self._check_memory(recipe, problem)
                with torch.random.fork_rng([]):
                    recipe.build(problem)
            except NotApplicable as reason:
                self._objections[kind] = str(reason)
            except UsageError:
                raise
            except Exception:
                return ""  # the run meets the same error, and records it
        return self._objections[kind]

    def _may_try(self, recipe: Recipe) -> bool:
        return self.thorough or recipe.model in MODELS.built_in

    def _check_memory(self, recipe: Recipe, problem: Problem) -> None:
        if (training := recipe.training) is None or self.remote:
            return
        room, points = memory_of(self.place.device), training.batch * math.prod(problem.grid)
        need = 4 * points * problem.channels * (training.horizon + 1)
        with suppress(Exception), torch.device("meta"):  # shapes alone, with nothing allocated
            model = recipe.build(problem)
            need += 16 * cost.parameter_count(model)
            # Following a step's shapes takes a second, so it is left out where nothing could fill the memory.
            if self._may_try(recipe) and points * max([1, *(w.shape[-1] for w in model.parameters())]) * 2000 > room:
                need = max(need, estimate.training_bytes(model, training))
        if need > room:
            raise UsageError(
                f"{recipe.model} on {recipe.train.name} needs at least {need / 2**30:.0f} GiB to train, and there are "
                f"{room / 2**30:.0f}; use --set for a smaller batch, grid or model"
            )

    def seconds(self, recipe: Recipe) -> tuple[float, float]:
        """To train, and to score."""
        problem, training = recipe.train.problem(), recipe.training
        points = math.prod(problem.grid)
        if (kind := _kind(recipe, problem)) not in self._seconds:
            self._seconds[kind] = GUESS * points * (training.batch if training else 0), GUESS * points / 4
            if self.thorough or (self._may_try(recipe) and training and training.steps >= WORTH_TIMING):
                with suppress(Exception), computing(self.place.threads), torch.random.fork_rng([]):
                    self._seconds[kind] = self._time(recipe, problem)
        step, frame = self._seconds[kind]
        frame += SCORING * points * problem.channels * (self.place.device.type == "cpu")
        frames = recipe.test.count * (recipe.test.steps + recipe.window)
        return step * (training.steps if training else 0), OVERHEAD + frame * frames

    def _time(self, recipe: Recipe, problem: Problem) -> tuple[float, float]:
        """Seconds for a training step and for one predicted frame, from a batch that is quick to try."""
        model, step = recipe.build(problem).to(self.place.device), 0.0
        group = fields_per_pass(problem.grid, self.place.device)
        if training := recipe.training:
            batch = min(training.batch, 2 * group)
            step = estimate.time_training(model, training.replace(batch=batch)) * training.batch / batch
        group = min(group, recipe.test.count)
        start = estimate.made_up_windows(model, group, 0)[0][:, 0]
        return step, cost.latency(model, start, steps=2, repeats=1) / (2 * group)


def _kind(recipe: Recipe, problem: Problem) -> str:
    """The same for runs that do the same operations."""
    shape = problem.model_dump(include={"channels", "grid", "periodic", "forced"})
    solver = problem.equation and problem.equation.values["substeps"]
    budget = recipe.training and recipe.training.replace(lr=1)
    return digest(recipe.reference, recipe.options, budget, shape, [p.varies for p in problem.params], solver)
