import copy

import pytest
import pytorch_optimizer
import torch

from bench.training import soap

# Every Gram matrix has full rank, so that the bases are unique. 300 is too long to be turned.
SHAPES = [(6, 6), (6, 6), (6, 6), (5, 4, 1, 3), (5, 4, 1, 3), (300, 4, 2), (3, 300, 2), (1, 1)]


def library(weights, lr, weight_decay):
    return pytorch_optimizer.SOAP(
        weights, lr, (0.8, 0.95), None, weight_decay, precondition_frequency=20, max_precondition_dim=256, eps=1e-12
    )


def descend(optimiser, weights, steps, idle=lambda step, place: False):
    for step in steps:
        generator = torch.Generator().manual_seed(step)
        for place, weight in enumerate(weights):
            noise = torch.randn(weight.shape, generator=generator, dtype=weight.dtype)
            weight.grad = None if idle(step, place) else weight + 3 * noise
        optimiser.step()


def start():
    generator = torch.Generator().manual_seed(1234)
    return [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in SHAPES]


@pytest.mark.parametrize("decay", [0.0, 0.1])
@pytest.mark.parametrize(
    "idle",
    [lambda step, place: False, lambda step, place: (place == 3 and step < 25) or (place == 1 and 10 < step < 45)],
    ids=["together", "in stages"],
)
def test_takes_the_steps_of_pytorch_optimizer(decay, idle):
    ours, theirs = start(), start()
    descend(soap.SOAP(ours, 0.02, decay), ours, range(65), idle)
    descend(library(theirs, 0.02, decay), theirs, range(65), idle)
    for mine, reference, first in zip(ours, theirs, start(), strict=True):
        assert (mine - reference).norm() < 1e-4 * (reference - first).norm()


def test_goes_on_from_its_saved_state():
    whole, broken = start(), start()
    descend(soap.SOAP(whole, 0.02), whole, range(45))
    descend(first := soap.SOAP(broken, 0.02), broken, range(15))
    (second := soap.SOAP(broken, 0.02)).load_state_dict(copy.deepcopy(first.state_dict()))
    descend(second, broken, range(15, 45))
    assert all(map(torch.equal, whole, broken))


def test_a_weight_without_gradient_stays_and_spoils_no_other():
    weights = [torch.ones(4, 4), torch.ones(4, 4)]
    optimiser = soap.SOAP(weights, 0.1)
    for step in range(25):
        weights[0].grad, weights[1].grad = torch.zeros(4, 4), torch.eye(4).roll(step, 0)
        optimiser.step()
    assert torch.equal(weights[0], torch.ones(4, 4))
    assert weights[1].isfinite().all() and weights[1].mean() < 0.9
