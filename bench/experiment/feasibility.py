"""Whether a run can work on this machine, found out before it starts."""

import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import psutil
import torch
from torch.nn.modules.module import register_module_parameter_registration_hook

from bench.core.errors import NotApplicable, UsageError
from bench.data.simulation import Simulation
from bench.evaluation import cost
from bench.experiment import estimate, limits
from bench.experiment.resources import Resources
from bench.experiment.run import Run
from bench.experiment.task import Task
from bench.system.devices import computing, memory_of
from bench.system.randomness import seeded


class TooLarge(UsageError):
    """A request that this machine cannot hold."""


def _require(what: str, need: float, room: int, advice: str) -> None:
    if need > room:
        raise TooLarge(f"{what} needs at least {need / 2**30:,.1f} GiB, and there are {room / 2**30:,.1f}; {advice}")


def _memory(device: torch.device) -> int:
    """That of the device, within any limit that `ulimit -v` has put on this process."""
    cap = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if sys.platform == "linux" and device.type == "cpu" else -1
    return memory_of(device) if cap < 0 else min(cap, memory_of(device))


def check_data(task: Task, resources: Resources) -> None:
    """Refuse data that cannot be generated or stored. This machine says nothing about a cluster's."""
    sources = [source for source in (task.train, task.valid, task.test) if isinstance(source, Simulation)]
    missing = [source for source in sources if not source.entry(resources.cache).holds("*")]
    if resources.scheduler or not missing:
        return
    advice = f"use --set for a smaller {task.train.name}.points"
    need = max(source.bytes_to_make(resources.device) for source in missing)
    _require(f"generating {task.name}", need, _memory(resources.device), advice)
    frame = estimate.frame_bytes(task.train.problem())
    folder = next(place for place in (resources.cache, *resources.cache.parents) if place.exists())
    size = frame * sum(source.count * (source.steps + 1) for source in missing)
    advice = "use --set for a smaller train, test, rollout or grid"
    _require(f"on the cache's disk, the data of {task.name}", size, shutil.disk_usage(folder).free, advice)


def objection(run: Run, resources: Resources) -> str:
    """Why the method does not apply to the task, if it does not. A run that cannot fit in memory is refused."""
    try:
        with computing(resources.threads), seeded(0), _counting_weights(run.method.name):
            if run.training and not resources.scheduler:
                _check_memory(run, resources.device)
            run.method.build(run.task.train.problem())
    except NotApplicable as reason:
        return str(reason)
    except UsageError:
        raise
    except (Exception, SystemExit):
        pass  # the run meets the same error, and records it
    return ""


@contextmanager
def _counting_weights(name: str) -> Iterator[None]:
    """Stop a constructor that would add layers for hours, whatever its option for depth is called."""
    counted = count(1)

    def one_more(*_: object) -> None:
        if next(counted) > 2 * limits.WEIGHT_TENSORS:  # the model is built twice
            raise TooLarge(f"{name} has more weight tensors than the limit of {limits.WEIGHT_TENSORS:,}")

    with register_module_parameter_registration_hook(one_more):
        yield


def _check_memory(run: Run, device: torch.device) -> None:
    problem, recipe, room = run.task.train.problem(), run.method.recipe, _memory(device)
    what, advice = f"training {run.method.name} on {run.task.name}", "use --set for a smaller batch, grid or model"
    points = recipe.batch * math.prod(problem.grid)
    need = estimate.frame_bytes(problem) * recipe.batch * (recipe.horizon + recipe.history)
    _require(what, need, room, advice)
    try:
        with torch.device("meta"):  # shapes alone, with nothing allocated
            model = run.method.build(problem)
            need += 16 * cost.parameter_count(model)
            # Following a step's shapes takes a second, so it is left out where nothing could fill the memory.
            widest = max([16, *(size for weight in model.parameters() for size in weight.shape)])
            if need <= room < 2000 * points * min(widest, 4096):
                one = estimate.training_cost(model, recipe.replace(batch=1, optimizer="adam"))[0]
                two = estimate.training_cost(model, recipe.replace(batch=2, optimizer="adam"))[0]
                need = max(need, one + (two - one) * (recipe.batch - 1))
    except TooLarge:
        raise
    except Exception:
        pass  # not every operation has a form without data
    _require(what, need, room, advice)
