"""Suite files: which models meet which cases."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveInt, model_validator

from bench.core.errors import UsageError, choose
from bench.core.settings import Settings
from bench.data.readers.options import ReadOptions
from bench.experiment import limits

BUILT_IN = Path(str(files("bench.suites")))


class Case(ReadOptions):
    """A PDE to simulate, or a user's data with how to read it."""

    pde: str = ""
    data: str = ""
    label: str = ""
    group: str = ""
    train: dict[str, Any] = {}  # coefficients; a list of values is spread over the trajectories
    test: dict[str, Any] = {}  # those that differ in the test set
    steps: PositiveInt | None = None  # of a test rollout
    set: dict[str, Any] = {}  # models' own settings on this case, as `bench tune` writes them

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.pde) == bool(self.data):
            raise ValueError("a case needs either `pde` or `data`")
        if stray := self.model_fields_set & ({"train", "test"} if self.data else ReadOptions.model_fields.keys()):
            raise ValueError(f"`{min(stray)}` does not go with `{'data' if self.data else 'pde'}`")
        return self

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{key: getattr(self, key) for key in ReadOptions.model_fields})


class Variant(Settings):
    """A model with some of its options, or of its recipe's keys, changed."""

    model: str
    label: str = ""
    options: dict[str, Any] = {}


class Suite(Settings):
    description: str = ""
    study: str = "long-horizon"  # the built-in suite whose tables this one feeds
    scale: str = "quick"
    seeds: PositiveInt = 1
    recipe: str = "paper"
    models: list[str] | None = None  # by default every registered model but the variants
    variants: dict[str, Variant] = {}
    pdes: list[str] = []  # short for cases with the PDE's defaults
    cases: dict[str, Case] = {}
    metrics: list[str] = []  # the user's own, beside the built-in ones
    set: dict[str, Any] = {}
    timed: bool = False
    include: list[str] = []


def built_in() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        limits.check(f"the size of {path.name} in bytes", path.stat().st_size, limits.SUITE_BYTES)
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UsageError:
        raise
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error!s:.120}") from error


def load(reference: str) -> tuple[str, Suite]:
    """A built-in suite by name, or a file; with the reference in its standard spelling."""
    if not reference.lower().endswith(".toml"):
        reference = choose("suite", reference, built_in())
        return reference, Suite.parse(read_toml(BUILT_IN / f"{reference}.toml"), reference)
    suite = Suite.parse(read_toml(Path(reference)), reference)
    if not (suite.pdes or suite.cases or suite.include or suite.models or suite.variants):
        raise UsageError(f"{reference} is empty; a suite needs `pdes`, `cases` or `include`")

    def beside(name: str) -> str:
        """Files that a suite names lie relative to it."""
        file, colon, attribute = name.rpartition(":")
        if file.endswith(".py"):
            return f"{Path(reference).parent / file}{colon}{attribute}"
        return str(Path(reference).parent / name) if name.lower().endswith(".toml") else name

    def placed(case: Case) -> Case:
        data = case.data and str(Path(reference).parent / Path(case.data).expanduser())
        return case.replace(pde=beside(case.pde), data=data, set=flattened(case.set))

    return reference, suite.replace(
        study=choose("study", suite.study, built_in()),
        models=suite.models and [beside(name) for name in suite.models],
        variants={name: variant.replace(model=beside(variant.model)) for name, variant in suite.variants.items()},
        metrics=[beside(name) for name in suite.metrics],
        pdes=[beside(name) for name in suite.pdes],
        cases={name: placed(case) for name, case in suite.cases.items()},
        include=[beside(name) for name in suite.include],
    )


def members(reference: str) -> list[tuple[str, Suite]]:
    """The suite itself, or those that it includes, under its own scale, seeds, recipe and settings."""
    found = list(islice(_members(reference, ()), limits.SUITES + 1))
    limits.check(f"the number of suites that {reference} includes", len(found), limits.SUITES)
    return found


def _members(reference: str, within: tuple[Path, ...]) -> Iterator[tuple[str, Suite]]:
    reference, suite = load(reference)
    if (place := Path(reference).resolve()) in within:
        raise UsageError(f"the suite {reference} includes itself")
    limits.check("the depth of suites that include each other", len(within), limits.DEPTH)
    suite = suite.replace(set=flattened(suite.set))
    _check_limits(suite)
    if suite.pdes or suite.cases or not suite.include:
        yield reference, suite
    inherited = {"scale", "seeds", "recipe", "models", "metrics"} & suite.model_fields_set
    changes = {key: value for key in inherited if (value := getattr(suite, key)) is not None}
    for name in suite.include:
        for inner_reference, inner in _members(name, (*within, place)):
            yield inner_reference, inner.replace(**changes, set=inner.set | suite.set)


def _check_limits(suite: Suite) -> None:
    limits.check_count("seeds", suite.seeds)
    for values in (suite.set, *(variant.options for variant in suite.variants.values())):
        limits.check_settings(values)
    for name, case in suite.cases.items():
        for values in (case.train, case.train | case.test, case.set | {"rollout": case.steps}):
            limits.check_settings(values)
        for values in (case.train, case.train | case.test):
            count = math.prod(len(value) for value in values.values() if isinstance(value, list))
            limits.check(f"the number of combinations of coefficients in {name}", count, limits.COMBINATIONS)


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `afno.width = 8` as a table; this gives the dotted key back. A deeper table is a value."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        owns = isinstance(value, Mapping) and "." not in key
        flat |= {f"{key}.{name}": item for name, item in value.items()} if owns else {key: value}
    return flat
