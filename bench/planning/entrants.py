"""The models that a suite or a request enters, each with its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.core.errors import UsageError
from bench.core.model import Model, Role
from bench.core.registry import MODELS, Plugin
from bench.planning.cases import Material
from bench.planning.overrides import Overrides
from bench.planning.runs import Recipe
from bench.planning.suite import Suite, Variant
from bench.store.records import ModelInfo
from bench.training.step import Training


@dataclass(frozen=True)
class Entrant:
    """A row of the tables: a registered model, or a suite's variant of one."""

    info: ModelInfo
    plugin: Plugin[Model]
    options: Mapping[str, Any]

    @classmethod
    def of(cls, reference: str, name: str = "", variant: Variant | None = None) -> "Entrant":
        plugin = MODELS.get(reference)
        # A user's subclass of one of the paper's models is not one of the paper's models.
        role: Role = plugin.cls.role if plugin.name in MODELS.built_in else vars(plugin.cls).get("role", "extra")
        role = "variant" if variant and role != "control" else role
        label = variant.label or name if variant else plugin.label
        info = ModelInfo(name=name or plugin.name, label=label, role=role, base=plugin.name)
        return cls(info, plugin, variant.options if variant else {})

    def recipe(self, material: Material, scale: str, dims: int, overrides: Overrides) -> Recipe:
        plugin, keys = self.plugin, option_keys(self.plugin)
        rate = plugin.cls.rates.get(f"{scale}-{dims}d")
        values = (
            plugin.cls.preset(scale, dims)
            | ({"lr": rate} if rate else {})
            | overrides.of(keys, plugin.name)
            | dict(self.options)
        )
        values |= {key: overrides.values[own] for key in keys if (own := f"{self.info.name}.{key}") in overrides.values}
        budget = material.scale.model_dump(include=set(Training.model_fields))
        budget |= {"horizon": material.horizon, "lr": values.pop("lr", material.scale.lr)}
        return Recipe(
            model=plugin.name,
            reference=plugin.reference,
            version=plugin.version,
            options=plugin.cls.Options.parse(values, self.info.name).model_dump(mode="json"),
            training=Training.parse(budget, self.info.name) if plugin.cls.learns else None,
            train=material.train,
            test=material.test,
        )


def option_keys(plugin: Plugin[Model]) -> list[str]:
    return [*plugin.cls.Options.model_fields, "lr"]


def entrants_of(suite: Suite) -> list[Entrant]:
    names = suite.models
    if names is None:
        every = [Entrant.of(name) for name in MODELS.names()]
        roles = ["paper", "extra", "control"]
        names = [entrant.info.name for role in roles for entrant in every if entrant.info.role == role]
    own = {name.lower() for name in suite.variants}
    listed = [Entrant.of(name) for name in names if name.lower() not in own]
    return listed + [Entrant.of(variant.model, name, variant) for name, variant in suite.variants.items()]


def chosen_entrants(entrants: list[Entrant], wanted: Sequence[str], may_add: bool) -> list[Entrant]:
    """Those that --model names; naming a model also names the suite's variants of it."""
    chosen: dict[str, Entrant] = {}
    for reference in wanted:
        matches = [entrant for entrant in entrants if entrant.info.name.lower() == reference.lower()]
        if not matches or matches[0].info.name == matches[0].info.base:
            own = Entrant.of(reference)
            matches = [entrant for entrant in entrants if entrant.plugin == own.plugin]
            matches += [own] * (may_add and own not in matches)
        for entrant in matches:
            if chosen.setdefault(entrant.info.name, entrant) != entrant:
                raise UsageError(f"two models are named {entrant.info.name!r}; give one class another `name`")
    return list(chosen.values()) if wanted else list({entrant.info.name: entrant for entrant in entrants}.values())
