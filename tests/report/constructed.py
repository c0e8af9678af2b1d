"""Result stores made by hand, in which every number is chosen by the test."""

import itertools
import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from bench.evaluation.names import PER_FRAME
from bench.paper.outline import outline_of
from bench.paper.printed import PAPER
from bench.store.folder import Store
from bench.store.records import Manifest, MethodRecord, Result, RunRecord, Skipped, TaskRecord
from bench.store.results import Results

CONTROLS = ["fno-residual", "persistence", "solver", "afno-x"]
BASELINES = [*PAPER.classical, *PAPER.long_horizon]
EVERY_MODEL = ["afno", *BASELINES, "afno-tuned", "fno-neuralop", "sgno", "mine", *CONTROLS]
HOSTILE = ["a_b & 50% <x>", "=1+1", "$x$", "a|b", "_Größe ν 模型", r"\input{x} [y] ~^#", "<script>alert(1)</script>"]
_ORDER = itertools.count()


@dataclass(frozen=True)
class Behaviour:
    """A model whose Rel.L2 is error × step^exponent, times a factor for each seed."""

    error: float = 1e-3
    exponent: float = 1.0
    noise: float = 0.0  # standard deviation of the logarithm of that factor
    diverges: int | None = None  # the step from which a quarter of the rollouts are infinite
    spectrum: float = 1.0  # decades over the truth
    cost: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    failed: tuple = ()  # seeds
    missing: tuple = ()
    skipped: str = ""
    arrays: dict = field(default_factory=dict)  # further ones, such as `history`
    curves: dict = field(default_factory=dict)  # further metrics, each with one value at every step
    settings: dict = field(default_factory=dict)


def case(name, steps=100, window=20, group=""):
    grid = (16, 16) if name in ("ns", "swe", "cgl") else (8, 6, 5) if name == "ns-3d" else (32,)
    sizes = {"grid": grid, "lengths": (1.0,) * len(grid), "dt": 0.1, "window": window, "steps": steps}
    return TaskRecord(
        name=name, label=name.upper() if name in PAPER.pdes else name, group=group, identity=name, **sizes
    )


def model(name):
    solver = name.startswith("solver")
    role = "control" if solver or name in CONTROLS else "paper" if name in ("afno", *BASELINES) else "extra"
    label = name if name in HOSTILE else name.upper()
    return MethodRecord(name=name, label=label, role=role, base="solver" if solver else name)


def _outcome(info, name, seed, key, behaviour):
    random = np.random.default_rng(zlib.crc32(f"{info.name} {name} {seed}".encode()))
    factor, steps = np.exp(behaviour.noise * random.normal()), np.arange(1, info.steps + 1)
    lost = steps >= (behaviour.diverges or np.inf)
    errors = np.where(lost, np.inf, factor * behaviour.error * steps**behaviour.exponent)
    curves = dict.fromkeys(PER_FRAME, errors) | {"correlation": 1 / (1 + errors), "diverged": 0.25 * lost}
    curves |= {key: np.full(info.steps, value) for key, value in behaviour.curves.items()}
    learns = name != "persistence" and not name.startswith("solver")
    cost = {"parameters": 12345.0 * learns, "flops": 2e6, "train_seconds": 60.0 * learns}
    cost |= {"latency_seconds": 0.1, "solve_seconds": 0.1, "data_seconds": 40.0, "epoch_seconds": 1, "peak_bytes": 5e7}
    latent = {"latent_gain": 1.01, "reconstruction": 1e-3, "latent_spread": 0.5} if name == "afno" else {}
    result = Result(
        key=key,
        model=name,
        seed=seed,
        one_step={metric: float(values[0]) for metric, values in curves.items()},
        summary={
            "frmse": errors[info.window - 1],
            "crmse": errors[: info.window].sum(),
            "valid_steps": float((errors < 0.25).sum()),
            "diverged": curves["diverged"][-1],
        },
        cost=cost | behaviour.cost,
        diagnostics={"gain": 1.1} | latent,
        metrics=tuple(curves),
        settings={"options": behaviour.options} | behaviour.settings,
        provenance={"hardware": "a test's CPU", "libraries": {"torch": "2.0"}, "date": "2030-01-02T03:04:05"},
    )
    truth, shown = np.arange(1.0, 18) ** -4, np.linspace(0, min(info.steps, 100), 11).astype(int)
    wave = np.sin(2 * np.pi * (sum(np.indices(info.grid[:2])) / info.grid[0])[None].T + shown / 20).T
    turn = np.linspace(0, 3, 21)
    arrays = {
        "curves": np.stack(list(curves.values()), 1),
        "spectrum_truth": truth,
        "spectrum_prediction": truth * 10 ** (behaviour.spectrum * factor),
    }
    if seed == 0:
        arrays |= {"sample_steps": shown, "sample_truth": wave, "sample_error": ((wave.T + 2) * errors[shown - 1]).T}
    if latent:
        path = np.stack([np.cos(turn), np.sin(turn)], 1)
        arrays |= {"latent_encoded": path, "latent_predicted": path * (1 + turn[:, None] / 10)}
    return result, arrays | behaviour.arrays


def construct(folder, models, cases=("burgers",), study="long-horizon", seeds=1, scale="quick", special=None, **more):
    """Store a study of `models`, a Behaviour by name. `special` replaces it for a (case, model)."""
    store, planned, skipped = Store(folder), [], []
    cases = [case(entry) if isinstance(entry, str) else entry for entry in cases]
    for info, name in itertools.product(cases, models):
        behaviour = (special or {}).get((info.name, name), models[name])
        if behaviour.skipped:
            skipped.append(Skipped(case=info.name, model=name, reason=behaviour.skipped))
            continue
        for seed in range(1 if name == "persistence" or name.startswith("solver") else seeds):
            key = f"run{next(_ORDER)}"
            planned.append(RunRecord(case=info.name, model=name, seed=seed, setting=repr(behaviour), key=key))
            if seed in behaviour.failed:
                store.save(Result(key=key, model=name, seed=seed, status="failed", error="out of memory"), {})
            elif seed not in behaviour.missing:
                store.save(*_outcome(info, name, seed, key, behaviour))
    fields = {"overrides": {}, "suite_cases": tuple(info.name for info in cases), "suite_models": tuple(models)} | more
    store.save_manifest(
        Manifest(
            suite=study,
            study=study,
            scale=scale,
            created=next(_ORDER),
            cases=tuple(cases),
            models=tuple(map(model, models)),
            planned=tuple(planned),
            skipped=tuple(skipped),
            **fields,
        )
    )
    return Results([folder])


def table_of(results, name="1", paper=False):
    return outline_of(results, paper).require(name)


def crowd(folder, seeds=3):
    """18 models on 8 PDEs and in every other study, with each kind of gap somewhere."""
    models = {
        name: Behaviour(2e-4 * 1.35**place, 0.7 + place % 5 / 8, 0.2, spectrum=0.1 * (place + 1))
        for place, name in enumerate(EVERY_MODEL)
    }
    models["solver"] = Behaviour(1e-8, spectrum=0)
    special = {
        ("burgers", "wno"): Behaviour(1e-2, 3, diverges=12),
        ("ns", "rno"): Behaviour(1e-2, 2, diverges=60),
        ("ks", "mno"): Behaviour(failed=range(seeds)),
        ("ks", "uno"): Behaviour(noise=0.2, failed=(1,)),
        ("swe", "pino"): Behaviour(skipped="it needs the equation, which this data file does not name"),
        ("cgl", "sgno"): Behaviour(missing=range(seeds)),
    }
    shared = {"seeds": seeds, "special": special}
    construct(folder, models, [case("burgers", 600, 100), *PAPER.pdes[1:]], **shared)
    construct(folder, models, PAPER.weak, "paper-regime", **shared)
    groups = {"Trained at Re = 100": PAPER.reynolds, "Trained at Re = 100, 200, 700 and 2000": PAPER.reynolds_mixed}
    unseen = [case(name, 20, group=group) for group, names in groups.items() for name in names]
    construct(folder, models, unseen, "cross-re", seeds)
    options = {"weights": [0, 0.5, 0.1], "latent": 16, "modes": 4}
    studies = {"ablation": PAPER.ablations, "sensitivity": [*PAPER.weights, PAPER.smaller, PAPER.larger]}
    for study, names in studies.items():
        variants = {
            name: Behaviour(1e-3 * (1 + at), noise=0.1, options=options) for at, name in enumerate(["afno", *names])
        }
        construct(folder, variants | {name: models[name] for name in CONTROLS}, PAPER.studied, study, seeds)
    rungs = {f"solver-{power}": Behaviour(10.0 ** (power - 8)) for power in range(1, 6)}
    timed = {
        name: replace(behaviour, cost=dict.fromkeys(("latency_seconds", "solve_seconds"), 0.5 * 0.8 ** (at * 7 % 22)))
        for at, (name, behaviour) in enumerate((models | rungs).items())
    }
    return construct(folder, timed, PAPER.studied, "cost", **shared)
