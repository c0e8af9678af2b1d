"""Whether a problem separates models: errors at its ranked step on validation data, at scale quick, with one seed.

    python benchmarks/separation.py NAME [MODEL ...] [KEY=VALUE ...]

Models are trained by the modern recipe. "mean" predicts each channel's mean over the training data.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import bench
from bench.cli.options import overrides
from bench.core.registry import PDES
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.system.cache import default_cache

name, *words = sys.argv[1:]
models, changes = [w for w in words if "=" not in w], overrides([w for w in words if "=" in w])
cls, models = PDES.get(name).cls, models or ["persistence", "solver", "fno", "afno-x"]
request = Request(pdes=[name], models=models, overrides={"recipe": "modern"} | changes, scored="valid")
experiment = plan(request, Resources(Path("separation"), "cpu", 1, None))
experiment.run()
(study,) = experiment.studies()
task = next(iter(experiment.runs.values())).task
train, valid = (source.open(default_cache(), torch.device("cpu")) for source in (task.train, task.valid))
step = min(cls.rank_step, valid.frames - 1)
errors = {model: cell.curve(cls.rank_metric)[0, step - 1] for (_, model), cell in study.cells.items() if cell.results}
axes = (0, *range(2, 2 + cls.dims))
mean = np.mean([train.read(row, 0, train.frames).mean(axes, keepdims=True) for row in range(train.count)], 0)
truth = np.stack([valid.read(row, step, step + 1) for row in range(valid.count)])
errors["mean"] = bench.score(torch.tensor(mean + 0 * truth), torch.tensor(truth))[cls.rank_metric].iloc[0]
print(f"{name}, {cls.rank_metric} at step {step}:", ", ".join(f"{key} {value:.3g}" for key, value in errors.items()))
