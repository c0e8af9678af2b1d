"""Rolls the trained AFNO-X out for 1,000 steps from every test start: python stability.py RESULTS [PDE ...].

No truth is needed, which matters because shallow water forms shocks that the solver cannot follow so far.
"""

import sys
from pathlib import Path

import torch

import bench
from bench.data.simulation import Simulation
from bench.evaluation.batches import read
from bench.store.results import Results
from bench.system.cache import default_cache
from bench.system.devices import computing

STEPS, CPU = 1000, torch.device("cpu")

if __name__ == "__main__":
    folder, *wanted = sys.argv[1:]
    study = Results([Path(folder)]).study("long-horizon")
    for pde in wanted or [case.name for case in study.cases]:
        for seed, result in study.cells[pde, "afno-x"].results.items():
            data = Simulation.model_validate(result.settings["test"]).open(default_cache(), CPU)
            model = bench.load_model("afno-x", pde, seed=seed, results=folder)
            with computing():
                frames = model.scaling.normalise(model.rollout(read(data, range(data.count), 0, 1, CPU)[:, 0], STEPS))
            sizes = frames.flatten(2).square().mean(2).sqrt().nan_to_num(torch.inf).amax(1)
            print(f"{pde}, seed {seed}: the largest RMS of {len(sizes)} rollouts is {sizes.max():.2f} of the data's")
