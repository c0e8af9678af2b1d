"""Data generation beside warm, jitted exponax, on one grid and at equal error against a converged run."""

from functools import partial

import numpy as np
import pytest
import torch

import bench
from bench.core.registry import equation, pde_of
from bench.data.simulation import initial
from bench.system.devices import seconds_for

ex = pytest.importorskip("exponax")
jax = pytest.importorskip("jax")

STEPPERS = {
    "burgers": lambda p, **how: ex.stepper.Burgers(1, p.length, p.points, diffusivity=p.nu, conservative=True, **how),
    "allen-cahn": lambda p, **how: ex.stepper.reaction.AllenCahn(
        1,
        p.length,
        p.points,
        diffusivity=p.epsilon,
        first_order_coefficient=p.gamma,
        third_order_coefficient=-p.gamma,
        **how,
    ),
    "ks": lambda p, **how: ex.stepper.KuramotoSivashinskyConservative(1, p.length, p.points, **how),
    # Its stream function has the other sign.
    "ns": lambda p, **how: ex.stepper.NavierStokesVorticity(
        2, p.length, p.points, diffusivity=p.nu, vorticity_convection_scale=-1, **how
    ),
    "ns-3d": lambda p, **how: ex.stepper.NavierStokesVelocity(3, p.length, p.points, diffusivity=p.nu, **how),
}
# exponax has no such forcing. In 3D the grid is that of `quick`.
VALUES = {"ns": {"forcing": 0}, "ns-3d": {"points": 48, "train_steps": 3}}


def exponax_rollout(name, pde, order, substeps):
    stepper = STEPPERS[name](pde, dt=pde.dt / substeps, order=order)
    stepper = ex.RepeatedStepper(stepper, substeps) if substeps > 1 else stepper
    return jax.jit(jax.vmap(ex.rollout(stepper, pde.train_steps, include_init=True)))


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("name", STEPPERS)
def test_data(race, name, precision):
    pde = pde_of(equation(name, VALUES.get(name, {})))
    values = VALUES[name] if name == "ns" else {}
    u0 = torch.stack([initial(pde, "valid", index) for index in range((128, 16, 1)[pde.dims - 1])])
    u0 = bench.solve(name, u0, pde.warm_up, substeps=pde.substeps, **values)[:, -1]
    solve = partial(bench.solve, name, frames=pde.train_steps, **values)
    converged = solve(u0[:4], substeps=8 * pde.substeps).numpy()
    u0 = u0.to(getattr(torch, precision))

    def error(frames):
        return np.linalg.norm(np.asarray(frames) - converged) / np.linalg.norm(converged)

    # We take the fewest steps that meet the protocol's bound. exponax takes the cheapest scheme that is as
    # good, or as good as it can be, give or take a factor of two.
    ladder = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]
    ours, our_error = next((n, e) for n in ladder if (e := error(solve(u0[:4], substeps=n))) < 1e-4)
    with jax.enable_x64(precision == "float64"):
        start = jax.numpy.asarray(u0.numpy())
        schemes = sorted(((order, n) for order in (4, 2) for n in ladder), key=lambda scheme: scheme[0] * scheme[1])
        floor = error(exponax_rollout(name, pde, 4, 4 * ours)(start[:4]))  # its rounding, and its own dealiasing
        assert floor < 1e-3, "exponax solves another problem"
        order, substeps, theirs, their_error = next(
            (order, n, run, e)
            for order, n in schemes
            if (e := error((run := exponax_rollout(name, pde, order, n))(start[:4]))) < 2 * max(our_error, floor)
        )
        note = (
            f"({ours} steps a frame, error {our_error:.0e}; order {order}, {substeps} steps, error {their_error:.0e})"
        )
        race(
            partial(solve, u0, substeps=ours),
            {"exponax": partial(seconds_for, lambda: theirs(start).block_until_ready(), torch.device("cpu"))},
            rounds=5,
            note=note,
        )
