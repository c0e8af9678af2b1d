"""Small models and data whose scores are known."""

import numpy as np

import bench
from bench.core.problem import Problem
from bench.core.trajectories import Trajectories
from bench.evaluation.evaluate import evaluate


def trajectories(values, static=None, forcing=None, mask=None):
    return Trajectories(
        *values.shape[:2],
        np.zeros((len(values), 0)),
        lambda row, start, end: values[row, start:end],
        None if static is None else lambda row: static[row],
        None if forcing is None else lambda row, start, end: forcing[row, start:end],
        None if mask is None else lambda row: mask[row],
    )


def problem_on(grid, channels=1, **more):
    known = {"lengths": (1.0,) * len(grid), "periodic": (True,) * len(grid), "dt": 1.0}
    return Problem(channels=channels, grid=grid, **known | more)


def model_of(function, grid, **more):
    """A model whose step is function(state, inputs), in the precision of the data."""

    class Given(bench.Model):
        name, exact = "given", True

        def step(self, state, inputs):
            return function(state, inputs)

    return Given(problem_on(grid, **more), None)


def scored(model, data, window=3, **more):
    return evaluate(
        model, model.problem, data if isinstance(data, Trajectories) else trajectories(data), window, **more
    )


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)
