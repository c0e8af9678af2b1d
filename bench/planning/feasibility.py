"""Whether a run can work here, found out before it starts."""

import math
from collections.abc import Sequence
from contextlib import suppress

import torch

from bench.core.errors import NotApplicable, UsageError
from bench.core.problem import Problem
from bench.core.registry import MODELS
from bench.core.workplace import Workplace
from bench.evaluation import cost
from bench.planning import estimate
from bench.planning.runs import Recipe, Run
from bench.store.folder import Store
from bench.system.devices import hardware, memory_of


class Feasibility:
    """With `thorough`, every model is tried. Otherwise users' models are only built, since a crash in one
    must cost its own run and not the command. With a `scheduler`, this machine's memory says nothing."""

    def __init__(self, place: Workplace, store: Store, thorough: bool = False, scheduler: str | None = None) -> None:
        self.place, self.store, self.thorough, self.remote = place, store, thorough, bool(scheduler)
        self.machine = scheduler or hardware(place.device), place.threads
        self._objections: dict[str, str] = {}

    def objection(self, runs: Sequence[Run], problem: Problem) -> str:
        """Why the recipe of these runs does not apply to the problem, if it does not."""
        if self.store.is_done(runs[0].key):
            return ""
        recipe = runs[0].recipe
        if (kind := recipe.kind(problem)) not in self._objections:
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

    def may_try(self, recipe: Recipe) -> bool:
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
            if self.may_try(recipe) and points * max([1, *(w.shape[-1] for w in model.parameters())]) * 2000 > room:
                need = max(need, estimate.training_bytes(model, training))
        if need > room:
            raise UsageError(
                f"{recipe.model} on {recipe.train.name} needs at least {need / 2**30:.0f} GiB to train, and there are "
                f"{room / 2**30:.0f}; use --set for a smaller batch, grid or model"
            )
