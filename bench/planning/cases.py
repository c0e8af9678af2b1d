"""From a suite's case to the data that models are trained and tested on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from bench.core.errors import UsageError
from bench.core.problem import Equation
from bench.core.registry import PDES, equation, pde_of
from bench.core.settings import digest
from bench.core.trajectories import Split
from bench.data.simulation import Simulation
from bench.data.source import Source
from bench.evaluation import evaluate
from bench.planning import runs
from bench.planning.overrides import Overrides, Scale
from bench.planning.suite import Case
from bench.store.records import CaseInfo


@dataclass(frozen=True)
class Material:
    """A case, ready to run."""

    name: str
    label: str
    group: str
    scale: Scale
    train: Source
    test: Source  # the validation split while tuning
    notes: Sequence[str] = ()  # of a user's data: its split, what the scale takes of it, and what was assumed

    @property
    def horizon(self) -> int:
        return min(self.scale.horizon, self.train.steps)

    def info(self) -> CaseInfo:
        problem, versions = self.test.problem(), (runs.VERSION, evaluate.VERSION)
        return CaseInfo(
            name=self.name,
            label=self.label,
            group=self.group,
            identity=digest(versions, self.train.key, self.test.key, self.scale.steps, self.scale.batch, self.horizon),
            grid=problem.grid,
            lengths=problem.lengths,
            dt=problem.dt,
            window=min(self.train.steps, self.test.steps),
            steps=self.test.steps,
        )


def rollout_steps(wanted: int, scale: Scale, overrides: Overrides) -> int:
    """A scale only shortens a test rollout; --set rollout decides it."""
    asked = overrides.values.get("rollout") and scale.rollout
    return asked or min(wanted, scale.rollout or wanted)


def simulated(name: str, case: Case, scale_name: str, overrides: Overrides, scored: Split = "test") -> Material:
    plugin = PDES.get(case.pde)
    scale = overrides.scale(scale_name, plugin.cls.dims)
    given = overrides.of(plugin.cls.model_fields, plugin.name)
    if clash := given.keys() & (case.train | case.test).keys():
        raise UsageError(f"the case {name} fixes {min(clash)}, so --set cannot; copy the suite and change it there")
    train, test = (_equations(plugin.reference, given | values) for values in (case.train, case.train | case.test))
    pde = pde_of(train[0])
    differing = {key for other in train + test for key, value in other.values.items() if value != train[0].values[key]}
    if untold := differing - {*pde.conditioning, "points", "substeps"}:
        allowed = ", ".join(pde.conditioning) or "nothing"
        raise UsageError(
            f"{min(untold)} cannot vary within the case {name}; models of {plugin.name} are told {allowed}"
        )
    if "grid" in overrides.values and scale.grid > pde.points:
        raise UsageError(f"grid={scale.grid} is finer than the data of {plugin.name}; also set {plugin.name}.points")
    window = min(pde.train_steps, scale.window or pde.train_steps)
    shared: dict[str, Any] = {"name": plugin.name, "points": min(scale.grid, pde.points)}
    if scored == "test":
        tested = Simulation(
            **shared,
            split=scored,
            equations=test,
            count=scale.test,
            steps=rollout_steps(case.steps or pde.test_steps, scale, overrides),
        )
    else:
        tested = Simulation(**shared, split=scored, equations=train, count=getattr(scale, scored), steps=window)
    trained = Simulation(**shared, split="train", equations=train, count=scale.train, steps=window)
    label = case.label or (plugin.label if name == plugin.name else name)
    return Material(name, label, case.group, scale, trained, tested)


def _equations(reference: str, values: dict[str, Any]) -> tuple[Equation, ...]:
    """One equation for each combination of the values that are given as lists."""
    choices = [value if isinstance(value, list) and value else [value] for value in values.values()]
    return tuple(equation(reference, dict(zip(values, chosen, strict=True))) for chosen in product(*choices))
