"""The metrics' keys and meanings. Nothing heavy is imported here, so tables and listings can use it."""

# With e = prediction − truth, for one trajectory and frame.
PER_FRAME = {
    "rel_l2": "‖e‖ / ‖truth‖",
    "rel_h1": "the same in the norm √(‖·‖² + ‖∇·‖²), by central differences",
    "mse": "mean e²",
    "rmse": "√mse",
    "mae": "mean |e|",
    "max_error": "max |e|",
    "nrmse": "rmse / (max − min of the truth)",
    "vrmse": "rmse / spatial standard deviation of the truth, per channel",
    "spectrum_low": "the part of rel_l2 in modes under 1/8 of the Nyquist mode",
    "spectrum_mid": "the part of rel_l2 from there to 1/2 of the Nyquist mode",
    "spectrum_high": "the part of rel_l2 in the higher modes",
    "conservation": "|mean e| of the channels that the PDE conserves / RMS of the truth",
    "correlation": "of prediction and truth, without each channel's mean",
    "diverged": "share of rollouts that are not finite, or whose rmse has passed 10 times the data's RMS",
}
PER_ROLLOUT = {
    "frmse": "rmse at the last step of a rollout as long as the training window",
    "crmse": "rmse summed over the steps of that rollout",
    "valid_steps": "steps before the correlation first falls under 0.8",
    "gmean100": "APEBench's GMean100: the geometric mean of rel_l2 over steps 1 to 100, for a rollout that long",
}
PDEBENCH = {
    "pdebench_nrmse": "PDEBench's nRMSE: rmse / RMS of the truth, per channel",
    "pdebench_crmse": "PDEBench's cRMSE: root mean square, over trajectories, of the error of the spatial mean",
    "pdebench_frmse_low": "PDEBench's fRMSE: mean error amplitude in modes 0 to 3",
    "pdebench_frmse_mid": "the same in modes 4 to 11",
    "pdebench_frmse_high": "the same from mode 12 up",
}
ENSEMBLE = {
    "crps": "of an ensemble: the fair continuous ranked probability score",
    "spread_skill": "of an ensemble: its spread / the rmse of its mean; 1 when calibrated",
    "coverage": "of an ensemble: the share of true values inside its central 90 % interval",
}
METRICS = PER_FRAME | PER_ROLLOUT | PDEBENCH | ENSEMBLE
HIGHER_IS_BETTER = {"correlation", "valid_steps"}
CALIBRATION = {"spread_skill", "coverage"}  # best at a value in between, so neither the lowest nor the highest wins


def round_steps(steps: int) -> list[int]:
    """1, 2, 5, 10, 20, 50, ... and the last step."""
    marks = (digit * 10**power for power in range(len(str(steps))) for digit in (1, 2, 5))
    return [*(mark for mark in marks if mark < steps), steps]
