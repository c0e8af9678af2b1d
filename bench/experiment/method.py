"""A method: an architecture, its options and a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.core.errors import NotApplicable, UsageError, choose
from bench.core.model import Model, Output
from bench.core.problem import Problem
from bench.core.registry import MODELS, Plugin
from bench.core.rollout import has_own_state
from bench.experiment.overrides import RECIPE_KEYS, TRAINING, bare_options, recipes, values_for
from bench.experiment.suite import Suite, Variant
from bench.experiment.task import Task
from bench.training.recipe import Recipe

FILES = "@files"  # among a method's options: the checksums of the files that they name, so that an edit is a new run


@dataclass(frozen=True)
class Method:
    name: str  # of its row in the tables
    model: str  # the registered model's own name
    reference: str  # what the registry resolves in any process
    version: str  # of the model's code when the run was planned
    options: Mapping[str, Any]
    recipe: Recipe
    learns: bool

    def build(self, problem: Problem) -> Model:
        """The untrained model."""
        plugin = MODELS.get(self.reference, self.version)
        cls = plugin.fresh()
        options = cls.Options.parse({key: value for key, value in self.options.items() if key != FILES}, self.model)
        if not self.learns:
            return cls(problem, options)
        model = cls(problem.replace(history=self.recipe.history), options)
        model.as_increment = self.recipe.output == "increment"
        if model.as_increment and not takes_increment(plugin):
            if has_own_state(cls):
                raise NotApplicable("its state is not the field, so its output cannot be read as an increment")
            if self.recipe.objective == "native":
                raise NotApplicable("its own loss does not know of output=increment; set an objective too")
        return model


def method_of(name: str, variant: Variant, task: Task, suite: Suite) -> Method:
    """From the weakest to the strongest: the scale, the named recipe, bare keys, the model's, the variant's."""
    plugin, dims = MODELS.get(variant.model), task.train.problem().dims
    cls, fields = plugin.cls, plugin.cls.Options.model_fields
    own = values_for(suite.set, plugin.name) | variant.options | values_for(suite.set, name)
    # Under a model's name, a key is its option if it has one of that name. Only `lr` is always the recipe's.
    changes = {key: own.pop(key) for key in RECIPE_KEYS if key in own and (key not in fields or key == "lr")}
    changes = shared_changes(suite) | changes
    named = choose("recipe", str(changes.pop("recipe", "paper")), recipes())
    rate = cls.rates.get(f"{suite.scale}-{dims}d")
    values = dict(task.budget) | ({"lr": rate} if rate else {}) | _named_recipe(named, plugin)
    recipe = _fitted(Recipe.parse(values | changes, name), plugin, task, name)
    options = cls.Options.parse(cls.preset(suite.scale, dims) | bare_options(suite.set, fields) | own, name)
    stored = options.model_dump(mode="json") | ({FILES: files} if (files := plugin.files(options)) else {})
    return Method(name, plugin.name, plugin.reference, plugin.version, stored, recipe, cls.learns)


def shared_changes(suite: Suite) -> dict[str, Any]:
    """The recipe keys that are set for every model."""
    return {key: suite.set[key] for key in RECIPE_KEYS if key in suite.set} | values_for(suite.set, TRAINING)


def predicts(plugin: Plugin[Model]) -> Output | None:
    """What the model is known to put out. A user's subclass may add its input, whatever its base does."""
    return plugin.cls.predicts if plugin.name in MODELS.built_in else vars(plugin.cls).get("predicts")


def takes_increment(plugin: Plugin[Model]) -> bool:
    """Whether its output can be read as an increment under its native objective."""
    cls = plugin.cls
    if plugin.name in MODELS.built_in and cls.predicts == "state":
        return True
    return predicts(plugin) != "increment" and not (has_own_state(cls) or cls.defines("loss"))


def _named_recipe(name: str, plugin: Plugin[Model]) -> dict[str, Any]:
    """The parts of a named recipe that suit a model; recipes.toml says what each is for."""
    parts, whole_state = recipes()[name], predicts(plugin) == "state" and takes_increment(plugin)
    values = dict(parts.get("all", {}))
    if whole_state:
        values |= parts.get("predicts-state", {})
    if whole_state or not plugin.cls.defines("loss"):
        values |= parts.get("shared-objective", {})
    return values


def _fitted(recipe: Recipe, plugin: Plugin[Model], task: Task, name: str) -> Recipe:
    """The recipe within what the data holds, and without changes that make no difference to this model."""
    room = task.train.steps + 1 - recipe.history
    if room < 1:
        frames = task.train.steps + 1
        raise UsageError(
            f"history={recipe.history} leaves {name} nothing to predict: {task.name} trains on {frames} frames"
        )
    if recipe.select == "best" and task.valid is None and plugin.cls.learns:
        raise UsageError(
            f"select=best needs validation data, which {task.name} lacks; set it for all models, or add data"
        )
    used = {"one-step": 1, "native": plugin.cls.loss_frames}.get(recipe.objective)
    return recipe.replace(
        horizon=min(recipe.horizon, room, used or room),
        output="native" if predicts(plugin) == "increment" else recipe.output,
    )
