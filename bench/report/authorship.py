"""Whose a model or a problem is: the literature's, this project's, or a user's."""

import tomllib
from importlib.resources import files
from typing import Any

from bench.store.records import MethodRecord
from bench.store.results import Cell

MODELS: dict[str, Any] = tomllib.loads(files("bench.report").joinpath("models.toml").read_text(encoding="utf-8"))


def _is_built_in(settings: dict[str, Any], name: str) -> bool:
    """A built-in class is referred to by its name alone, and a user's by its file or module."""
    return "submission" in settings if "prediction" in settings else settings.get("reference", name) == name


def own_model(cell: Cell) -> bool:
    """Whether it is a user's class, or predictions that have not joined the published results."""
    settings = [result.settings for result in cell.results.values()]
    return ":" in cell.model.origin or not all(_is_built_in(one, one.get("model", "")) for one in settings)


def own_problem(cell: Cell) -> bool:
    """Whether it is a user's data or PDE."""
    tests = [result.settings["test"] for result in cell.results.values() if "test" in result.settings]
    equations = [equation for test in tests for equation in test.get("equations", [{"name": None}])]
    return bool(cell.case.origin) or not all(one["name"] and _is_built_in(one, one["name"]) for one in equations)


def is_ours(model: MethodRecord) -> bool:
    """Whether this project designed it."""
    return model.base in MODELS["unpublished"]


def is_published(cell: Cell) -> bool:
    """Whether the model is a method from the literature, as its authors describe it."""
    return cell.model.role in ("paper", "extra") and not is_ours(cell.model) and not own_model(cell)
