"""The processor time that `fno` needs under `modern` to reach the error of stock neuraloperator after 8,000 steps.

Errors come from stored runs. Times are the steps of those runs, times the cost of a step, which is measured here
with all sides taking turns. Keep the machine quiet for that.
"""

import math
import time
from functools import partial
from statistics import geometric_mean, median

from validation import PDES, arguments, measure

from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.system.devices import computing
from bench.training.state import made_up_batch
from bench.training.trainer import Trainer

STOCK = {"steps": 8000, "output": "increment", "objective": "one-step", "optimizer": "adamw", "weight_decay": 1e-4}
RATES = (3e-3, 1e-2)
MODERN = {"recipe": "modern"}
LAP = 40  # steps, so that each lap renews SOAP's bases as often as a run does


def steps_to_reach(error, ours, first):
    """By doubling or halving the steps until two runs lie on either side, and interpolating in logarithms."""
    factor = 2 if ours(first) > error else 0.5
    steps, other = first, round(first * factor)
    while (ours(other) > error) == (ours(first) > error):
        steps, other = other, round(other * factor)
    return steps * factor ** (math.log(error / ours(steps)) / math.log(ours(other) / ours(steps)))


def step_seconds(pde, sides):
    trainers, laps = [], [[] for _ in sides]
    for model, settings in sides:
        (run,) = plan(Request(pdes=[pde], models=[model], overrides=settings), Resources()).runs.values()
        built = run.method.build(run.task.train.problem())
        trainers.append((Trainer(built, run.training), made_up_batch(built, run.training.batch, horizon=1)))
    with computing(1):
        for lap in range(4):
            for (trainer, batch), seconds in zip(trainers, laps, strict=True):
                began = time.thread_time()
                for step in range(lap * LAP, (lap + 1) * LAP):
                    trainer(step, batch)
                seconds.append((time.thread_time() - began) / LAP)
    return [median(seconds[1:]) for seconds in laps]


def rollout_error(options, pde, steps):
    return measure(options, pde, "fno", MODERN | {"steps": steps})["rollout"]


if __name__ == "__main__":
    options, ratios = arguments(__doc__).parse_args(), []
    print("| PDE | Stock: rate, Rel.L2, s | Ours: steps, s | Ratio | Of it, the recipe | and the kernels |")
    for pde in options.pde or PDES:
        rate = min(RATES, key=lambda lr: measure(options, pde, "fno-neuralop", STOCK | {"lr": lr}, 1)["rollout"])
        error = measure(options, pde, "fno-neuralop", STOCK | {"lr": rate})["rollout"]
        first = 2000 if pde in PDES[:3] else 1500
        steps = steps_to_reach(error, partial(rollout_error, options, pde), first)
        stock, adopted, ours = step_seconds(pde, [("fno-neuralop", STOCK), ("fno-neuralop", MODERN), ("fno", MODERN)])
        stock, adopted, ours = stock * STOCK["steps"], adopted * steps, ours * steps
        ratios.append((stock / ours, stock / adopted, adopted / ours))
        cells = [f"`{pde}`", f"{rate:g}, {error:.2g}, {stock:.0f}", f"{steps:.0f}, {ours:.1f}"]
        print("|", " | ".join(cells + [f"{ratio:.1f}" for ratio in ratios[-1]]), "|", flush=True)
    print("| geometric mean | | |", " | ".join(f"{geometric_mean(r):.1f}" for r in zip(*ratios, strict=True)), "|")
