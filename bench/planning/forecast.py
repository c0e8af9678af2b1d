"""About how long a run takes, from a few timed steps or else a guess."""

import math
from contextlib import suppress

import torch

from bench.core.inputs import Inputs
from bench.core.prediction import parameters
from bench.core.problem import Problem
from bench.core.rollout import fields_per_pass
from bench.evaluation import cost
from bench.planning import estimate
from bench.planning.feasibility import Feasibility
from bench.planning.runs import Recipe
from bench.system.devices import computing

SCORING = 2.5e-8  # seconds to score one value of one frame, on a CPU
OVERHEAD = 0.15  # seconds a run, for files and diagnostics
GUESS = 1e-6  # seconds a point of a batch, for a model that is not timed
WORTH_TIMING = 100  # steps


class Forecast:
    def __init__(self, feasibility: Feasibility) -> None:
        self.feasibility, self.place = feasibility, feasibility.place
        self._seconds: dict[str, tuple[float, float]] = {}

    def seconds(self, recipe: Recipe) -> tuple[float, float]:
        """To train, and to score."""
        problem, training = recipe.train.problem(), recipe.training
        points = math.prod(problem.grid)
        if (kind := recipe.kind(problem)) not in self._seconds:
            self._seconds[kind] = GUESS * points * (training.batch if training else 0), GUESS * points / 4
            long = training and training.steps >= WORTH_TIMING
            if self.feasibility.thorough or (long and self.feasibility.may_try(recipe)):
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
        return step, cost.rollout_seconds(model, start, Inputs(parameters(model, None, group)), 2) / (2 * group)
