"""How far each problem can be predicted at all, from which its `rank_step` follows. No learned model takes part.

    python benchmarks/ranking_steps.py [NAME ...]

A twin is the data's own solver, started from the frame that a model is given, moved by 1 % towards another
trajectory's. The solver is the control of that name, on the models' grid. Errors are RMS on validation trajectories
at scale quick, over that of predicting each channel's mean.
"""

import sys

import torch

from bench.core.registry import PDES, equation, pde_of
from bench.solvers.flow import Flow
from bench.solvers.frames import regrid, regrid_inputs
from bench.solvers.trials import solver_for

STEPS = (1, 2, 5, 10, 20, 50, 100)
COUNT, GRID = {1: 16, 2: 4, 3: 2}, {1: 256, 2: 64, 3: 32}
LOST = 0.25


def errors(name):
    """By step, the errors of persistence, of the twin and of the solver."""
    cls = PDES.get(name).cls
    preset = cls.presets.get("quick", {})
    simulator = pde_of(equation(name, {key: value for key, value in preset.items() if key in cls.model_fields}))
    shape = simulator.grid_shape(min(simulator.points, preset.get("grid", GRID[cls.dims])))
    solver = solver_for(simulator, simulator.grid_shape())
    truth = Flow(solver, "valid", range(COUNT[cls.dims]))
    while truth.frame < 0:
        truth.advance()
    start = regrid(simulator, truth.field(), shape)
    twin = solver.encode(regrid(simulator, torch.lerp(start, start.roll(1, 0), 0.01), solver.grid.shape))
    coarse = solver_for(simulator, shape)
    control, found = coarse.encode(start), {}
    for step in range(1, max(step for step in STEPS if step <= simulator.train_steps) + 1):
        inputs = truth.next_inputs()
        truth.state, twin = (solver.advance(state, inputs=inputs) for state in (truth.state, twin))
        control = coarse.advance(control, inputs=regrid_inputs(simulator, inputs, shape))
        if step in STEPS:
            true, guess = (regrid(simulator, solver.decode(state), shape) for state in (truth.state, twin))
            spread = (true - true.mean((0, *range(2, true.dim())), keepdim=True)).norm()
            found[step] = [float((field - true).norm() / spread) for field in (start, guess, coarse.decode(control))]
    return found


if __name__ == "__main__":
    for name in sys.argv[1:] or PDES.built_in:
        found = errors(name)
        lost = min((step for step, (_, *both) in found.items() if max(both) > LOST), default=float("inf"))
        print(f"{name}: predictable to step {max(step for step in found if step < lost)}")
        for row, label in enumerate(("persistence", "twin", "solver")):
            print(f"  {label:<12}", *(f"{step}: {three[row]:.2g} " for step, three in found.items()))
