"""The physics-informed neural operator: FNO, trained with the equation's residual too."""

import math
from functools import lru_cache

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import mse_loss

from bench.core.errors import NotApplicable
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.layers.physics import Physics
from bench.numerics.etdrk4 import trapezoid
from bench.numerics.norms import norms
from bench.solvers.spectral import SpectralSolver

from .fno import FNO, FNOOptions


@lru_cache(maxsize=64)
def _rule(solver: SpectralSolver, intervals: int) -> list[Tensor]:
    h = solver.pde.dt / intervals
    (carry, early, late), scale = trapezoid(h * solver.linear), h * solver.mask.double()
    weights = carry, scale * early, scale * late
    return [weight.to(solver.grid.dtype.to_complex()) for weight in weights]


def residual(solver: SpectralSolver, before: Tensor, after: Tensor) -> Tensor:
    """r = v − e^z w − h [(φ1 − φ2)(z) N(w) + φ2(z) N(v)], z = hL: the exponential trapezoidal rule, in field units.

    v is `after`. Where a frame is short, h is the frame and w is `before`. Where the PDE needs many steps a
    frame no two-point rule holds, so the solver carries `before` to the frame's last interval, without gradient.
    """
    intervals = math.ceil(solver.pde.substeps / 2)
    carry, early, late = _rule(solver, intervals)
    with torch.no_grad():
        start = first = solver.encode(before)
        if intervals > 1:
            start = solver.integrator(intervals).advance(start, intervals - 1)
        known = carry * start + early * solver.nonlinear(start)
        carried = norms(known) <= 10 * norms(first)
    end = solver.encode(after)
    # Early in training a model can make a state that the solver cannot carry. That sample has no residual.
    return solver.decode(torch.where(carried, end - known - late * solver.nonlinear(end), 0))


class PINOOptions(FNOOptions):
    first_fields = "physics"

    physics: NonNegativeFloat = 1.0  # the residual's weight beside the data's


class PINO(FNO):
    name = "pino"
    label = "PINO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 1e-2, "quick-3d": 1e-2}
    Options = PINOOptions

    def __init__(self, problem: Problem, options: PINOOptions) -> None:
        if problem.forcing:
            raise NotApplicable("its residual is that of the equation alone, and has no term for a given forcing")
        if problem.mask:
            raise NotApplicable("its residual is taken in Fourier space, which needs a value in every cell")
        super().__init__(problem, options)
        self.physics = Physics(problem, problem.grid)
        self.physics.require_spectral()

    def loss(self, batch: Batch) -> Tensor:
        # The residual needs no label, so it also holds the model to the equation on its own pushed-forward states.
        rollout = batch.rollout(self)
        rollout.skip(batch.unroll)
        state, prediction = rollout.state, rollout.step()
        pair = [self.scaling.restore(field, batch.frames.dtype) for field in (state, prediction)]
        if any(parameter.varies for parameter in self.problem.params):
            defect = self.physics.apply(residual, batch.params, *pair)
        else:
            defect = residual(self.physics.solver(pair[0]), *pair)
        defect = defect / self.scaling.std.to(defect.dtype)
        return mse_loss(prediction, batch.target) + self.options.physics * defect.square().mean()
