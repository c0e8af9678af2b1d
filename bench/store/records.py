"""What is stored about a study, described in docs/formats.md. Nothing here needs torch."""

from typing import Any, Literal

from pydantic import ConfigDict

from bench.core.settings import Settings

VERSION = 1


class Record(Settings):
    # A diverged rollout has infinite errors, which JSON holds as the string "Infinity".
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    version: int = VERSION


class Result(Record):
    """The outcome of one run. Its curves and samples are in an .npz file of the same name."""

    key: str
    model: str
    seed: int
    status: Literal["done", "failed"] = "done"
    error: str = ""
    one_step: dict[str, float] = {}
    summary: dict[str, float] = {}
    cost: dict[str, float] = {}
    diagnostics: dict[str, float] = {}
    metrics: tuple[str, ...] = ()  # the columns of the array `curves`
    weights: str = ""  # the cache entry of the trained model
    settings: dict[str, Any] = {}
    provenance: dict[str, Any] = {}


class CaseInfo(Settings):
    """A block of rows in a table: what models are trained on and tested on."""

    name: str
    label: str
    group: str = ""  # cases of one group share a training set and a table
    identity: str  # digest of the data and the training budget
    grid: tuple[int, ...]
    lengths: tuple[float, ...]
    dt: float
    window: int  # steps of the training window
    steps: int  # steps of a test rollout


class ModelInfo(Settings):
    name: str
    label: str
    role: Literal["paper", "extra", "control", "variant"]
    base: str  # the registered model that a suite's variant configures; otherwise the name


class Planned(Settings):
    case: str
    model: str
    seed: int
    setting: str
    key: str


class Skipped(Settings):
    case: str
    model: str
    reason: str


class Manifest(Record):
    """What one `bench run` asked of one suite. It gives results their place in the tables."""

    suite: str  # as --suite takes it
    study: str  # the built-in suite whose tables it feeds
    scale: str
    overrides: dict[str, Any]
    arguments: tuple[str, ...] = ()  # further options that repeat the command, such as --data PATH
    created: float
    cases: tuple[CaseInfo, ...]
    models: tuple[ModelInfo, ...]
    planned: tuple[Planned, ...]
    skipped: tuple[Skipped, ...] = ()
    suite_cases: tuple[str, ...] = ()  # of the whole suite, in order, whichever were asked for
    suite_models: tuple[str, ...] = ()
