"""The CUDA branches on tensors that claim to be on a GPU and hold no values. A CUDA build of torch is enough.

Such tensors cannot take a backward pass, so the optimisers are given made-up gradients.
"""

from dataclasses import replace

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import bench
from bench.core.errors import NotApplicable
from bench.core.objectives import native
from bench.core.registry import MODELS, PDES
from bench.layers.basis import basis
from bench.numerics.etdrk4 import ETDRK4
from bench.numerics.grid import FourierGrid
from bench.training.optimisers import optimisers
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch

pytestmark = pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs a CUDA build of torch")
LEARNED = [name for name, plugin in MODELS.built_in.items() if plugin.cls.learns]
UNFORCED = [
    name for name, plugin in PDES.built_in.items() if issubclass(plugin.cls, bench.PDE) and name != "burgers-forced"
]
CUDA = torch.device("cuda", 0)


@pytest.fixture
def fake():
    yield FakeTensorMode(allow_non_fake_inputs=True)
    basis.cache_clear()  # or a real GPU would be handed these matrices


@pytest.mark.parametrize("pde", ["burgers", "sorption", "acoustics", "ns-3d"])
@pytest.mark.parametrize("name", LEARNED)
def test_losses_and_rollouts_stay_on_the_gpu(name, pde, fake):
    try:
        model = bench.build_model(name, pde=pde, scale="smoke")
    except NotApplicable as reason:
        pytest.skip(str(reason))
    with fake, torch.no_grad():
        batch = made_up_batch(model.to(CUDA))
        for stage in range(len(model.stages)):
            assert native(model, replace(batch, stage=stage)).device == CUDA
        rollout = batch.rollout(model.eval())
        rollout.skip(2)
        assert (rollout.field().device, rollout.field().shape) == (CUDA, batch.frames[:, 0].shape)


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "soap"])
def test_optimisers_keep_their_state_on_the_gpu(optimizer, fake):
    with fake:
        weights = [torch.zeros(shape, device=CUDA) for shape in [(4, 3), (4, 3), (300, 2, 2), (4,)]]
        for optimiser in optimisers(weights, Recipe(steps=21, batch=1, optimizer=optimizer), capturable=False):
            for _ in range(21):
                for weight in weights:
                    weight.grad = torch.ones_like(weight)
                optimiser.step()
            for kept in optimiser.state.values():
                assert {tensor.device for tensor in kept.get("tensors", kept).values()} == {CUDA}


@pytest.mark.parametrize("name", UNFORCED)
def test_spectral_solvers_stay_on_the_gpu(name, fake):
    pde = PDES.get(name).cls()
    with fake:
        grid = FourierGrid((8,) * pde.dims, (1.0,) * pde.dims, pde.complex_field, device=CUDA)
        channels = 1 if pde.complex_field else len(pde.channels)
        spectrum = grid.forward(torch.zeros(2, channels, *grid.shape, dtype=torch.float64, device=CUDA))
        scheme = ETDRK4(pde.linear(grid), pde.nonlinear(grid), 0.1, grid.band(2 / 3), grid.dtype)
        assert scheme.advance(spectrum, 1).device == CUDA
