"""Scales and named recipes, and the changes that --set makes to them, to models and to PDEs.

A key is `owner.name`, where the owner is a model or a PDE, or a bare name for all that have it.
"""

import ast
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any
from warnings import catch_warnings

from pydantic import Field, PositiveInt

from bench.core.errors import UsageError, choose, unknown
from bench.core.settings import Settings
from bench.experiment.suite import BUILT_IN, read_toml
from bench.training.recipe import Recipe

RECIPE_KEYS = (*Recipe.model_fields, "recipe")
TRAINING = "training"  # `training.noise` is the recipe's key, even where a user's class has an option `noise`
ANY = "*"  # among a model's keys: its constructor takes any keyword


class Scale(Settings):
    """How much data a task has."""

    train: PositiveInt
    valid: PositiveInt
    test: PositiveInt
    grid: int = Field(ge=4)
    window: PositiveInt | None = None
    rollout: PositiveInt | None = None


@cache
def scales() -> dict[str, Any]:
    return read_toml(BUILT_IN / "settings" / "scales.toml")


@cache
def recipes() -> dict[str, Any]:
    return read_toml(BUILT_IN / "settings" / "recipes.toml")


def parse_value(text: str) -> Any:
    """Text is read as a TOML value, or as Python spells one, and otherwise stays text.

    As text, `False` would reach a library's constructor, and count as true there.
    """
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), catch_warnings(action="ignore"):
        (value,) = ast.literal_eval(f"[{text}]")
        return _as_toml(value)
    return text


def _as_toml(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_as_toml, value))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_toml(item) for key, item in value.items()}
    if not isinstance(value, int | float | str | None):
        raise TypeError(value)
    return "None" if value is None else value


def split_assignment(assignment: str, form: str = "--set takes KEY=VALUE") -> tuple[str, str]:
    key, _, text = (part.strip() for part in assignment.partition("="))
    if not (key and text):
        raise UsageError(f"{form}, not {assignment!r:.60}")
    return key, text


def parse_list(text: str) -> list[Any]:
    """Values with commas between them, such as 1,2,4 or adam,soap or [8,8],[16,16]."""
    listed = parse_value(f"[{text}]")
    return listed if isinstance(listed, list) else [parse_value(item.strip()) for item in text.split(",")]


def standard(
    values: Mapping[str, Any],
    owners: Mapping[str, Collection[str]],
    used: Collection[str],
    own: Mapping[str, Collection[str]],
) -> dict[str, Any]:
    """The values under their keys' own spelling, refusing a key that nothing has.

    Args:
        owners: the keys of every model and PDE.
        used: the owners that take part. A bare key must belong to one of them, to the scale or to the recipe.
        own: the options of the user's own classes among those.
    """
    bare = {*Scale.model_fields, *RECIPE_KEYS, *(name for owner in used for name in owners[owner])} - {ANY}
    known = [*bare, *(f"{TRAINING}.{name}" for name in RECIPE_KEYS)]
    known += [f"{owner}.{name}" for owner in (*owners, *used) for name in owners[owner] if name != ANY]
    spellings = {key.lower(): key for key in known} | {key: key for key in known}
    spelled: dict[str, Any] = {}
    for given, value in values.items():
        owner, _, name = given.rpartition(".")
        key = given if ANY in owners.get(owner, ()) else spellings.get(given) or spellings.get(given.lower())
        if key is None:
            if name in Scale.model_fields:
                raise UsageError(f"unknown setting {given!r:.60}; {name!r} holds for all models, so drop the prefix")
            if name in bare and owner not in owners:
                raise unknown("setting", given, [name])
            open_ended = [user for user in used if ANY in owners[user]]
            if open_ended and not (owner or get_close_matches(given[:80], bare, cutoff=0.8)):
                raise UsageError(f"unknown setting {given!r:.60}; for an argument, write {open_ended[0]}.{given:.60}")
            if near := get_close_matches(given[:80], known, n=1):
                raise unknown("setting", given, near)
            raise UsageError(f"unknown setting {given!r:.60}; `bench list` and docs/protocol.md name them all")
        value = value.tolist() if hasattr(value, "tolist") else value  # numpy's too
        if key.rpartition(".")[2] == "recipe":
            value = choose("recipe", str(value), recipes())
        # Only the first recipe keys are taken from a user's class that has an option of the same name.
        later = key in RECIPE_KEYS and key not in Recipe.first_fields.split()
        takers = [f"{owner}.{key}" for owner, options in own.items() if later and key in options]
        spelled |= dict.fromkeys(takers or [key], value)
    return spelled


def values_for(overrides: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The values given as `owner.name`, by name."""
    return {key.removeprefix(f"{owner}."): value for key, value in overrides.items() if key.startswith(f"{owner}.")}


def bare_options(overrides: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The values given without a prefix for these options. A bare `steps` is the recipe's, whoever else has one."""
    shared = {*Scale.model_fields, *RECIPE_KEYS}
    return {name: overrides[name] for name in names if name in overrides and name not in shared}
