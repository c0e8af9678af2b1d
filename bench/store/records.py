"""What is stored about a study, described in docs/formats.md. Nothing here needs torch."""

from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from bench.core.settings import Settings

VERSION = 2


class Record(Settings):
    # A diverged rollout has infinite errors, which JSON holds as the string "Infinity".
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    megabytes: ClassVar[int] = 16  # the most that its file may have

    version: int = VERSION

    def lacking(self) -> list[str]:
        """What a whole record has, and this one, as it was read, does not."""
        return []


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

    def lacking(self) -> list[str]:
        if self.status == "failed":
            return []
        fields = ("one_step", "summary", "cost", "diagnostics", "metrics", "weights", "settings", "provenance")
        errors = ("rel_l2", "rel_h1", "mse", "rmse", "mae", "max_error", "nrmse", "vrmse")
        return [name for name in fields if name not in self.model_fields_set] or [
            *(f"summary.{key}" for key in ("frmse", "crmse", "valid_steps", "diverged") if key not in self.summary),
            *(f"one_step.{key}" for key in errors if self.one_step and key not in self.one_step),
            *(f"the metric {key}" for key in errors if key not in self.metrics),
        ]


class TaskRecord(Settings):
    """A block of rows in a table: what models are trained on and tested on."""

    first_fields = "name label group identity grid lengths dt window steps"

    name: str
    label: str
    group: str = ""  # cases of one group share a training set and a table
    identity: str  # digest of the data and the training budget
    grid: tuple[int, ...]
    lengths: tuple[float, ...]
    dt: float
    window: int  # steps of the training window
    steps: int  # steps of a test rollout
    origin: str = ""  # where a user's data or PDE is; it tells two of one name apart
    start: int = 0  # the frame of a test trajectory that rollouts start from; the longest history ends there
    rank_step: int = 0  # the step at which models are ranked; 0 stands for the end of the training window
    rank_metric: str = "rel_l2"


class MethodRecord(Settings):
    first_fields = "name label role base"

    name: str
    label: str
    role: Literal["paper", "extra", "control", "variant"]
    base: str  # the registered model that a suite's variant configures; otherwise the name
    origin: str = ""  # where a user's class is; it tells two of one name apart
    version: str = ""  # of a user's code


class RunRecord(Settings):
    first_fields = "case model seed setting key"

    case: str
    model: str
    seed: int
    setting: str
    key: str
    protocol: str = ""  # `setting` without the source of a user's classes, where it has any


class Skipped(Settings):
    case: str
    model: str
    reason: str


class Manifest(Record):
    """What one `bench run` asked of one suite. It gives results their place in the tables."""

    first_fields = "suite study scale overrides arguments created cases models planned skipped suite_cases suite_models"

    suite: str  # as --suite takes it
    study: str  # the built-in suite whose tables it feeds
    scale: str
    overrides: dict[str, Any]
    arguments: tuple[str, ...] = ()  # further options that repeat the command, such as --data PATH
    created: float
    cases: tuple[TaskRecord, ...]
    models: tuple[MethodRecord, ...]
    planned: tuple[RunRecord, ...] = Field(fail_fast=True)
    skipped: tuple[Skipped, ...] = ()
    suite_cases: tuple[str, ...] = ()  # of the whole suite, in order, whichever were asked for
    suite_models: tuple[str, ...] = ()
    sweep: str = ""  # the key of `overrides` that --sweep varied

    megabytes = 64

    def lacking(self) -> list[str]:
        entries: list[RunRecord | Skipped] = [*self.planned, *self.skipped]
        cases = {entry.case for entry in entries} - {case.name for case in self.cases}
        models = {entry.model for entry in entries} - {model.name for model in self.models}
        return [
            *(name for name in self.first_fields.split() if name not in self.model_fields_set),
            *sorted(cases | models),
        ]
