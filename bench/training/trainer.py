"""One optimiser step, the same for every model."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from bench.accel import graphs
from bench.core.model import Model
from bench.core.objectives import OBJECTIVES, Batch
from bench.data.windows import Windows
from bench.training.optimisers import as_real, optimisers, step_unless
from bench.training.recipe import Recipe
from bench.training.soap import SOAP

# A model calibrates itself on so many windows, or on fewer if they are large, down to one batch.
CALIBRATION_WINDOWS, CALIBRATION_VALUES = 32, 1 << 22


class Trainer:
    """Follows a recipe. The rate, the stage and the unrolling depend on the step's number alone."""

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self.device = model.scaling.increment.device
        self.weights: list[Tensor] = list(model.parameters())
        self._stage_starts = [0, *(round(share * recipe.steps) for share in model.stages[:-1])]
        soap = recipe.optimizer == "soap"
        self._graphs = graphs.Graphs() if graphs.wanted(model, self.device) else None
        # A graph reads the rate from the device, where it can change between replays.
        self._rate = torch.tensor(recipe.lr, device=self.device) if self._graphs else None
        self._updated = [as_real(weight) for weight in self.weights] if soap else self.weights
        self._optimisers = optimisers(self._updated, recipe, capturable=self._graphs is not None)
        self._average = [weight.detach().clone() for weight in self.weights] if recipe.ema else []
        # Losses count in units of persistence's, so that Adam's epsilon is as small on every data set.
        self._unit = model.problem.increment_rms**2

    def rate(self, step: int) -> float:
        warmup = min(self.recipe.warmup_steps, self.recipe.steps // 2)
        if step < warmup:
            return self.recipe.lr * (step + 1) / warmup
        return self.recipe.lr * (1 + math.cos(math.pi * (step - warmup) / (self.recipe.steps - warmup))) / 2

    def scheduled(self, step: int, batch: Batch) -> Batch:
        """The batch with this step's stage and unrolling."""
        return replace(batch, stage=bisect_right(self._stage_starts, step) - 1, unroll=step % self.recipe.horizon)

    def calibrate(self, step: int, windows: Windows) -> None:
        """If a stage starts at this step, or the last has ended, show the model the windows of the next steps."""
        if not self.model.defines("calibrate"):  # large frames are not to be read for nothing
            return
        for stage, start in enumerate([*self._stage_starts, self.recipe.steps]):
            if start == step:
                fitting = CALIBRATION_VALUES // windows[step].frames.numel()
                count = max(1, min(fitting, math.ceil(CALIBRATION_WINDOWS / self.recipe.batch)))
                with torch.no_grad():
                    self.model.calibrate(replace(windows.of_steps(range(step, step + count)), stage=stage))

    def _with_noise(self, batch: Batch) -> Batch:
        """The targets stay clean, so the model learns to undo small errors in its input."""
        size, inputs = self.recipe.noise * self.model.scaling.increment, batch.inputs

        def noisy(frames: Tensor) -> Tensor:
            return torch.stack([inputs.masked(frame + size * torch.randn_like(frame)) for frame in frames.unbind(1)], 1)

        frames = torch.cat([noisy(batch.frames[:, :1]), batch.frames[:, 1:]], 1)
        past = None if inputs.past is None else noisy(inputs.past)
        return replace(batch, frames=frames, inputs=replace(inputs, past=past))

    def loss(self, batch: Batch) -> Tensor:
        batch = self._with_noise(batch) if self.recipe.noise else batch
        halved = self.recipe.bfloat16 and self.device.type != "meta"  # where only shapes are followed
        with torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False) if halved else nullcontext():
            return OBJECTIVES[self.recipe.objective](self.model, batch)

    def descend(self, batch: Batch) -> Tensor:
        """The part of a step that a CUDA graph can replay."""
        for weight in self.weights:
            weight.grad = None
        loss = self.loss(batch)
        scaled = loss / self._unit
        (scaled.clamp(min=torch.finfo(scaled.dtype).tiny).sqrt() if self.recipe.root else scaled).backward()
        if self.recipe.clip:
            torch.nn.utils.clip_grad_norm_(self.weights, self.recipe.clip)
        for weight, updated in zip(self.weights, self._updated, strict=True):
            if updated is not weight:
                updated.grad = None if weight.grad is None else as_real(weight.grad.resolve_conj())
        # One such gradient would spoil SOAP's bases for good.
        spoilt = ~loss.isfinite() if self.recipe.optimizer == "soap" else None
        for optimiser in self._optimisers:
            step_unless(optimiser, spoilt)
        return loss.detach()

    def take(self, batch: Batch) -> Tensor:
        """One step at the present rate, with the batch's own stage and unrolling."""
        loss = self._replayed(self._graphs, batch) if self._graphs else self.descend(batch)
        for optimiser in self._optimisers:
            if isinstance(optimiser, SOAP):
                optimiser.count()
        return loss

    def __call__(self, step: int, batch: Batch) -> Tensor:
        """Take one step, and return its loss."""
        rate, batch = self.rate(step), self.scheduled(step, batch)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate if self._rate is None else self._rate.fill_(rate)
        loss = self.take(batch)
        with torch.no_grad():
            # The average starts short, so that it soon forgets the untrained weights.
            decay = min(self.recipe.ema, (1 + step) / (10 + step))
            for average, weight in zip(self._average, self.weights, strict=False):
                average.lerp_(weight, 1 - decay)
        return loss

    def _replayed(self, captured: graphs.Graphs, batch: Batch) -> Tensor:
        def descend(frames: Tensor, *tensors: Tensor) -> Tensor:
            return self.descend(replace(batch, frames=frames, inputs=batch.inputs.holding(tensors)))

        return captured.call((batch.stage, batch.unroll), descend, batch.frames, *batch.inputs.tensors().values())

    @torch.no_grad()
    def swap_average(self) -> None:
        """Exchange the model's weights with their running average, if the recipe keeps one."""
        for average, weight in zip(self._average, self.weights, strict=False):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Within this block the model is as it would be scored if training ended now."""
        self.swap_average()
        self.model.eval()
        try:
            yield
        finally:
            self.model.train()
            self.swap_average()

    def state_dict(self) -> dict[str, Any]:
        return {"optimisers": [optimiser.state_dict() for optimiser in self._optimisers], "average": self._average}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self._average = [average.to(self.device) for average in state["average"]]
