"""Exported graphs, run by ONNX Runtime as the docs say, against the trained model."""

from pathlib import Path

import numpy as np
import pytest
import torch
from onnxruntime import InferenceSession

import bench

RUN = "run --scale smoke --jobs 1"
OWN = """
import torch
class Net(torch.nn.Conv1d):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels, 3, padding=1)
    def forward(self, u):
        return {}
"""


def test_a_latent_model_goes_on_from_its_state(cli):
    assert cli(RUN, "--pde burgers --model afno").code == 0
    assert cli("export --model afno --pde burgers --out m.onnx").out.split() == ["m.onnx", "m.state.onnx"]
    u0 = torch.sin(torch.rand(5, 1, 1) + torch.arange(32) * torch.pi / 16)
    frame, state = InferenceSession("m.onnx").run(None, {"u": u0.numpy()})
    later = InferenceSession("m.state.onnx")
    for _ in range(9):
        frame, state = later.run(None, {"state": state})
    np.testing.assert_allclose(frame, bench.load_model("afno").rollout(u0, 10)[:, -1], atol=1e-4)


def test_history_inputs_and_a_large_mean_keep_their_units(cli):
    rng = np.random.default_rng(0)
    u, kappa, force = 101325 + rng.normal(size=(10, 8, 16)), rng.normal(20, size=(10, 16)), rng.normal(size=(10, 8, 16))
    u[..., 3] = np.nan
    np.savez("d.npz", u=u, kappa=kappa, f=force)
    assert cli(RUN, "--data d.npz --axes ntx --key u --forcing f --model fno --set history=2").code == 0
    assert cli("export --model fno --out m.onnx").code == 0
    given = {"static": kappa[:, None], "forcing": force[:, 1:3, None], "mask": ~np.isnan(u[:, 0])}
    (frame,) = InferenceSession("m.onnx").run(None, {"u": u[:, :2, None], **given})
    tensors = {name: torch.tensor(values) for name, values in given.items()}
    expected = bench.load_model("fno").rollout(torch.tensor(u[:, :2, None]), 1, **tensors)[:, 0]
    np.testing.assert_allclose(frame - 101325, expected - 101325, atol=1e-4)


def test_code_that_fixes_the_batch_is_exported_for_one_field(cli):
    Path("own.py").write_text(OWN.format("torch.stack([torch.nn.Conv1d.forward(self, row) for row in u])"))
    assert cli(RUN, "--pde burgers --model own.py:Net").code == 0
    assert "which is 1" in cli("export --model own.py:Net --out m.onnx").err
    assert InferenceSession("m.onnx").get_inputs()[0].shape == [1, 1, 32]


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("super().forward(u) + torch.randn_like(u)", "random numbers"),
        ("super().forward(u) + torch.compiler.is_exporting()", "differ from torch's"),
    ],
)
def test_what_cannot_be_checked_or_differs_is_not_written(cli, output, words):
    Path("own.py").write_text(OWN.format(output))
    assert cli(RUN, "--pde burgers --model own.py:Net").code == 0
    assert cli("export --model own.py:Net --out m.onnx").refused("cannot export", words)
    assert not Path("m.onnx").exists()
