"""The time and the memory that a run takes, from a few steps on made-up data."""

import math
from contextlib import suppress
from functools import partial

import torch

from bench.accel.meter import Meter
from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.core.rollout import fields_per_pass
from bench.core.settings import digest
from bench.evaluation import cost
from bench.experiment.run import Run
from bench.system.devices import computing, seconds_for
from bench.system.randomness import seeded
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch, materialise
from bench.training.trainer import Trainer

SCORING = 2.5e-8  # seconds to score one value of one frame, on a CPU
OVERHEAD = 0.15  # seconds a run, for files and diagnostics
GUESS = 1e-6  # seconds a point of a batch, for a model that is not timed


def _typical_batches(model: Model, recipe: Recipe) -> list[tuple[float, Batch]]:
    """For each stage, its share of the steps and a batch that unrolls as far as the mean one."""
    batch, starts = made_up_batch(model, recipe.batch, recipe.horizon), (0.0, *model.stages)
    return [
        (end - starts[stage], Batch(batch.frames, batch.inputs, stage, (recipe.horizon - 1) // 2))
        for stage, end in enumerate(model.stages)
    ]


def time_training(model: Model, recipe: Recipe, repeats: int = 2) -> float:
    """Mean seconds a step over all stages. It changes the model's weights."""
    trainer, seconds = Trainer(model.train(), recipe), 0.0
    for share, batch in _typical_batches(model, recipe):
        # SOAP's first step only sets it up, so it is never counted.
        times = [seconds_for(partial(trainer.take, batch), trainer.device) for _ in range(1 + repeats)]
        seconds += share * min(times[1:])
    return seconds


def training_cost(model: Model, recipe: Recipe) -> tuple[int, float]:
    """The most bytes of tensors alive in a training step, with the optimiser's moments; and a step's mean FLOPs.

    The FLOPs are those of the products and transforms of the forward and backward passes.
    """
    trainer, peak, flops = Trainer(model.train(), recipe), 0, 0.0
    for share, batch in _typical_batches(model, recipe):
        model.zero_grad()
        with Meter() as meter:
            trainer.loss(batch).backward()
        peak, flops = max(peak, meter.peak), flops + share * meter.flops
    return peak + 3 * sum(weight.nbytes for weight in model.parameters()), flops


def frame_bytes(problem: Problem) -> int:
    """Of one frame with its forcing, in float32."""
    return 4 * (problem.channels + len(problem.forcing)) * math.prod(problem.grid)


def resident_bytes(run: Run) -> float:
    """The memory of a training step and of all training data, from shapes alone. Infinite if those cannot tell."""
    source, problem = run.task.train, run.task.train.problem()
    data = frame_bytes(problem) * source.count * (source.steps + 1)
    with suppress(Exception, SystemExit), computing(), seeded(0), torch.device("meta"):
        return data + training_cost(run.method.build(problem), run.method.recipe.replace(optimizer="adam"))[0]
    return math.inf


def kind_of(run: Run) -> str:
    """The same for runs that do the same operations."""
    problem, method = run.task.train.problem(), run.method
    shape = problem.model_dump(include={"channels", "grid", "periodic", "forced", "static", "forcing", "mask"})
    solver = problem.equation and (problem.equation.name, problem.equation.values.get("substeps"))
    recipe = run.training and run.training.replace(lr=1, steps=1)
    return digest(method.reference, method.options, recipe, shape, [p.varies for p in problem.params], solver)


def unit_seconds(run: Run, device: torch.device, threads: int, timed: bool) -> tuple[float, float]:
    """Seconds for one training step and for one predicted frame: measured if `timed`, and otherwise guessed."""
    problem, recipe = run.task.train.problem(), run.training
    points = math.prod(problem.grid)
    if timed:
        with suppress(Exception, SystemExit), computing(threads), seeded(0, device):
            model, step = run.method.build(problem).to(device), 0.0
            group = fields_per_pass(problem.grid, device)
            trial = made_up_batch(model, min(group, run.task.test.count), 2)
            if recipe:
                materialise(model, trial)
            frame = cost.rollout_seconds(model.eval(), 0.01 * trial.frames[:, 0], trial.inputs, 2) / (
                2 * len(trial.frames)
            )
            if recipe and any(weight.requires_grad for weight in model.parameters()):
                batch = min(recipe.batch, 2 * group)
                step = time_training(model, recipe.replace(batch=batch), repeats=1) * recipe.batch / batch
            return step, frame
    return GUESS * points * (recipe.batch if recipe else 0), GUESS * points / 4


def run_seconds(run: Run, step: float, frame: float, on_cpu: bool) -> tuple[float, float]:
    """Seconds to train and to score, from `unit_seconds`."""
    problem, task = run.task.train.problem(), run.task
    scoring = SCORING * math.prod(problem.grid) * problem.channels if on_cpu else 0
    frames = task.test.count * (task.steps + task.window) * run.method.recipe.members
    # A long run has a twin, and a finer grid costs in proportion to its points.
    frames += sum(s.count * s.steps * math.prod(s.problem().grid) for s in task.further) // math.prod(problem.grid)
    return step * (run.training.steps if run.training else 0), OVERHEAD + (frame + scoring) * frames
