"""One optimiser step, the same for every model."""

import math
from bisect import bisect_right

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from bench.accel import graphs
from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.settings import Settings
from bench.data.windows import Windows

# A model calibrates itself on so many windows, or on fewer if they are large, down to one batch.
CALIBRATION_WINDOWS, CALIBRATION_VALUES = 32, 1 << 22


class Training(Settings):
    first_fields = "steps batch lr horizon bfloat16"

    steps: PositiveInt
    batch: PositiveInt
    lr: PositiveFloat = 1e-3
    horizon: PositiveInt = 5
    bfloat16: bool = False  # products in bfloat16 while training; weights and evaluation stay float32


class Stepper:
    """Adam with cosine decay. The rate, the stage and the unrolling are functions of the step's number."""

    def __init__(self, model: Model, training: Training) -> None:
        self.model, self.training = model, training
        self.device = model.scaling.increment.device
        weights = list(model.parameters())
        fused = not any(weight.is_complex() for weight in weights)
        self._graphs = graphs.Graphs() if graphs.wanted(self.device) else None
        # A graph reads the rate from the device, where it can change between replays.
        self._rate = torch.tensor(training.lr, device=self.device) if self._graphs else None
        self.optimiser = torch.optim.Adam(weights, lr=training.lr, fused=fused, capturable=self._graphs is not None)
        # Losses count in units of persistence's, so that Adam's epsilon is as small on every data set.
        self._unit = model.problem.increment_rms**2
        self._ends = [round(share * training.steps) for share in model.stages[:-1]]

    def rate(self, step: int) -> float:
        return self.training.lr * (1 + math.cos(math.pi * step / self.training.steps)) / 2

    def batch(self, step: int, frames: Tensor, params: Tensor) -> Batch:
        return Batch(frames, Inputs(params), bisect_right(self._ends, step), step % self.training.horizon)

    def calibrate(self, step: int, windows: Windows) -> None:
        """If a stage starts at this step, or the last has ended, show the model the windows of the next steps."""
        if type(self.model).calibrate is Model.calibrate:  # large frames are not to be read for nothing
            return
        starts = [0, *self._ends, self.training.steps]
        for stage in (stage for stage, start in enumerate(starts) if start == step):
            fitting = CALIBRATION_VALUES // windows[step][0].numel()
            steps = range(step, step + max(1, min(fitting, math.ceil(CALIBRATION_WINDOWS / self.training.batch))))
            frames, params = map(torch.cat, zip(*(windows[number] for number in steps), strict=True))
            with torch.no_grad():
                self.model.calibrate(Batch(frames, Inputs(params), stage))

    def descend(self, batch: Batch) -> Tensor:
        self.optimiser.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, self.training.bfloat16, cache_enabled=False):
            loss = self.model.loss(batch)
        (loss / self._unit).backward()
        self.optimiser.step()
        return loss.detach()

    def __call__(self, step: int, frames: Tensor, params: Tensor) -> Tensor:
        rate, batch = self.rate(step), self.batch(step, frames, params)
        self.optimiser.param_groups[0]["lr"] = rate if self._rate is None else self._rate.fill_(rate)
        if self._graphs is None:
            return self.descend(batch)
        kind = batch.stage, batch.unroll
        return self._graphs.call(
            kind, lambda frames, params: self.descend(Batch(frames, Inputs(params), *kind)), frames, params
        )
