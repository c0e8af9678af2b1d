"""A run: one method, trained with one seed on one task, and the keys that it is stored under."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.core.settings import digest
from bench.data.source import slug
from bench.evaluation import evaluate
from bench.experiment import studies
from bench.experiment.method import Method
from bench.experiment.task import Task
from bench.system.cache import Entry
from bench.training.recipe import Recipe

VERSION = 1  # raise it when the same settings train to other weights


@dataclass(frozen=True, eq=False)
class Run:
    task: Task
    method: Method
    seed: int

    @property
    def title(self) -> str:
        return f"{self.method.name} on {self.task.name}, seed {self.seed}"

    @property
    def training(self) -> Recipe | None:
        """What decides the weights. The size of an ensemble does not."""
        return self.method.recipe.replace(members=1) if self.method.learns else None

    @cached_property
    def _trained(self) -> str:
        method, task = self.method, self.task
        chosen_on = [task.valid.key] if method.learns and method.recipe.select == "best" and task.valid else []
        return digest(VERSION, method.model, method.version, method.options, self.training, task.train.key, *chosen_on)

    @property
    def scoring(self) -> dict[str, Any]:
        """How it is scored, where that is not one rollout from the first frame with the built-in metrics."""
        members = self.method.recipe.members
        metrics = list(self.task.metrics.values())
        scoring = {"start": self.task.start, "members": members if members > 1 else None, "metrics": metrics}
        scoring["further"] = studies.identity(self.task)
        return {key: value for key, value in scoring.items() if value}

    @cached_property
    def setting(self) -> str:
        """The digest of all but the seed. Results are averaged only within one setting."""
        return digest(self._trained, evaluate.VERSION, self.task.test.key, *filter(None, [self.scoring]))

    @cached_property
    def key(self) -> str:
        """The digest of all that decides the result."""
        return digest(self.setting, self.seed)

    @cached_property
    def weights(self) -> str:
        """The digest of all that decides the weights; suites share them through it."""
        return digest(self._trained, self.seed)

    def entry(self, cache: Path) -> Entry:
        return Entry(cache / "weights" / f"{slug(self.method.model)}-{slug(self.task.train.name)}-{self.weights}")

    def settings(self) -> dict[str, Any]:
        """As a result records them."""
        method = self.method
        return {
            "model": method.model,
            "reference": method.reference,
            "version": method.version,
            "options": method.options,
            "training": self.training and self.training.model_dump(mode="json"),
            "train": self.task.train.model_dump(mode="json"),
            "test": self.task.test.model_dump(mode="json"),
            **self.scoring,
        }
