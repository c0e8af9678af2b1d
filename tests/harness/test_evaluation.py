import math

import numpy as np
import pytest
import torch

import bench
from bench.core.trajectories import Trajectories
from bench.evaluation import cost, evaluate, scorer
from bench.evaluation.diagnostics import diagnose, gain


def trajectories(values):
    return Trajectories(*values.shape[:2], np.zeros((len(values), 0)), lambda i, start, end: values[i, start:end])


def scored(model, values, window):
    return evaluate.evaluate(model, model.problem, trajectories(values), window)


def test_persistence_has_the_errors_worked_out_by_hand():
    # Frame n is (1 + n) times a wave of RMS 1, so repeating frame 0 is off by n, and the frame before by 1.
    wave = math.sqrt(2) * np.sin(2 * np.pi * np.arange(16) / 16)
    values = (np.arange(1, 7)[:, None, None] * wave)[None].astype(np.float32)
    result = scored(bench.build_model("persistence", channels=1, grid=(16,)), values, window=3)
    np.testing.assert_allclose(result.curves["rel_l2"], [1 / 2, 2 / 3, 3 / 4, 4 / 5, 5 / 6], rtol=1e-6)
    assert result.one_step["rel_l2"] == pytest.approx((1 / 2 + 1 / 3 + 1 / 4) / 3)
    assert result.summary == pytest.approx({"frmse": 3, "crmse": 1 + 2 + 3, "valid_steps": 5, "diverged": 0})
    assert result.arrays["spectrum_truth"][1] == pytest.approx(16)
    assert result.arrays["spectrum_prediction"][1] == pytest.approx(1)
    np.testing.assert_allclose(result.arrays["sample_error"], values[0, :1, 0] - values[0, :, 0], atol=1e-2)


def test_valid_steps_end_when_the_correlation_first_falls():
    phases = np.array([0, 0.1, 0.2, 1.5, 0.1])
    values = np.sin(2 * np.pi * np.arange(16) / 16 + phases[:, None, None])[None].astype(np.float32)
    assert scored(bench.build_model("persistence", channels=1, grid=(16,)), values, 2).summary["valid_steps"] == 2


@pytest.mark.parametrize("name", ["fno-residual", "afno"])
def test_batch_sizes_1_7_and_all_give_one_value(name, monkeypatch):
    model = bench.build_model(name, channels=2, grid=(8, 8), scale="smoke").double()
    values = np.random.default_rng(0).normal(size=(10, 10, 2, 8, 8))
    results = []
    for size in (1, 7, 1000):
        for module in (evaluate, scorer):
            monkeypatch.setattr(module, "fields_per_pass", lambda *_, size=size, **__: size)
        results.append(scored(model, values, window=8))
    direct = bench.score(model.rollout(torch.tensor(values[:, 0]), 9), torch.tensor(values[:, 1:]))
    for result in results:
        assert result.one_step == pytest.approx(results[0].one_step, rel=1e-10)
        assert result.summary == pytest.approx(results[0].summary, rel=1e-10)
        np.testing.assert_allclose(result.arrays["spectrum_prediction"], results[0].arrays["spectrum_prediction"])
        for key, curve in result.curves.items():
            np.testing.assert_allclose(curve, direct[key], rtol=1e-10, err_msg=key)


def test_evaluation_holds_no_more_memory_for_ten_times_the_steps_or_trajectories():
    model = bench.build_model("fno", channels=1, grid=(64, 64), scale="smoke")
    frame = np.random.default_rng(0).normal(size=(1, 64, 64)).astype(np.float32)

    def peak(count, steps):
        values = np.broadcast_to(frame, (count, steps + 1, *frame.shape))
        return cost.metered(lambda: scored(model, values, window=4)).peak

    usual = peak(4, 20)
    assert peak(4, 200) < 1.05 * usual  # the curves themselves are longer
    assert peak(40, 20) < 1.05 * usual


def test_the_gain_of_a_linear_map_is_its_largest_singular_value():
    matrix = torch.tensor([[0.5, 3.0], [0.0, 0.5]])  # its eigenvalues are 0.5
    assert gain(lambda x: x @ matrix, torch.randn(2, 2)) == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-3)


def test_a_latent_that_stands_still_has_gain_one_and_a_predicted_path_of_one_point():
    model = bench.build_model("afno", channels=1, grid=(16,), scale="smoke")
    for parameter in model.field.head.parameters():
        torch.nn.init.zeros_(parameter)
    values = np.random.default_rng(0).normal(size=(2, 5, 1, 16)).astype(np.float32)
    found, paths = diagnose(model, trajectories(values), window=4)
    assert found["latent_gain"] == pytest.approx(1, abs=1e-3)
    frames = torch.tensor(values[0])
    floor = bench.score(model.rollout(frames, times=[0]), frames[:, None])["rel_l2"][1]
    assert found["reconstruction"] == pytest.approx(floor, rel=1e-4)
    np.testing.assert_allclose(paths["latent_predicted"], paths["latent_encoded"][[0] * 5], atol=1e-5)


def test_flops_count_transforms_and_complex_products():
    a, signal = torch.randn(8, 8, dtype=torch.complex64), torch.randn(3, 64)
    assert cost.metered(lambda: a @ a).flops == 8 * 8**3
    assert cost.metered(lambda: torch.fft.irfft(torch.fft.rfft(signal))).flops == 2 * 2.5 * 3 * 64 * 6


@pytest.mark.parametrize("points", [32, 4096])  # the larger takes the oneDNN path
def test_the_flops_of_fno_are_those_of_its_products(points):
    width, modes, layers = 32, 8, 3
    model = bench.build_model("fno", channels=1, grid=(points,), width=width, modes=modes, layers=layers)
    ends = 2 * points * 2 * (2 * width + 2 * width**2)
    layer = 2 * points * width**2 + 2 * (2 * points * 2 * modes * width) + 8 * modes * width**2
    assert cost.step_flops(model, trajectories(np.zeros((1, 2, 1, points), np.float32))) == ends + layers * layer
    assert cost.metered(lambda: model.rollout(torch.zeros(1, 1, points), 2)).flops == 2 * (ends + layers * layer)


def test_peak_memory_counts_what_is_alive_together():
    def work():
        kept = torch.zeros(1000)
        for _ in range(5):
            (kept + 1).view(10, 100).add_(1)

    assert cost.metered(work).peak == 2 * 4000
