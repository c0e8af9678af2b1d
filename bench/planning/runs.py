"""A run: one model, trained with one seed on one source, and scored on another."""

from pathlib import Path
from typing import Any

from pydantic import SerializeAsAny

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.registry import MODELS
from bench.core.settings import Settings, digest
from bench.data.source import Source, slug
from bench.evaluation import evaluate
from bench.system.cache import Entry
from bench.training.step import Training

VERSION = 1  # raise it when the same settings train to other weights


class Recipe(Settings):
    """A run without its seed. Results are averaged only within one recipe."""

    model: str
    reference: str
    version: str
    options: dict[str, Any]
    training: Training | None  # None for a model that does not learn
    train: SerializeAsAny[Source]
    test: SerializeAsAny[Source]

    @property
    def window(self) -> int:
        """The steps over which one-step errors, frmse and crmse are taken."""
        return min(self.train.steps, self.test.steps)

    def build(self, problem: Problem) -> Model:
        cls = MODELS.get(self.reference).cls
        return cls(problem, cls.Options.parse(self.options, self.model))

    def kind(self, problem: Problem) -> str:
        """The same for recipes that do the same operations."""
        shape = problem.model_dump(include={"channels", "grid", "periodic", "forced"})
        solver = problem.equation and problem.equation.values["substeps"]
        budget = self.training and self.training.replace(lr=1)
        return digest(self.reference, self.options, budget, shape, [p.varies for p in problem.params], solver)

    def runs(self, seeds: int) -> list["Run"]:
        trained = digest(VERSION, self.model, self.version, self.options, self.training, self.train.key)
        setting = digest(trained, evaluate.VERSION, self.test.key)
        return [
            Run(recipe=self, seed=seed, setting=setting, weights=digest(trained, seed), key=digest(setting, seed))
            for seed in range(seeds if self.training else 1)
        ]


class Run(Settings):
    recipe: Recipe
    seed: int
    setting: str  # digest of the recipe
    weights: str  # digest of what decides the weights; suites share them through it
    key: str  # digest of what decides the result

    @property
    def title(self) -> str:
        return f"{self.recipe.model} on {self.recipe.train.name}, seed {self.seed}"

    def entry(self, cache: Path) -> Entry:
        return Entry(cache / "weights" / f"{slug(self.recipe.model)}-{slug(self.recipe.train.name)}-{self.weights}")
