"""The paper's cast of models and its printed figures, read from paper.toml."""

import tomllib
from importlib.resources import files

from bench.core.settings import Settings

MAIN = ("long-horizon", "paper-regime")  # the studies of Table I
SIDE = ("cross-re", "ablation", "sensitivity", "cost")  # those that have tables of their own
HORIZON = 100  # the step at which the paper compares long rollouts


class Printed(Settings):
    columns: list[str]
    rows: dict[str, dict[str, list[float]]]  # by case and model


class Paper(Settings):
    subject: str
    classical: list[str]
    long_horizon: list[str]
    pdes: list[str]
    studied: dict[str, int]
    reynolds: list[str]
    weights: list[str]
    smaller: str
    larger: str
    faster: str
    slower: str
    tuned: str
    control: str
    reynolds_mixed: list[str]
    weak: dict[str, str]
    reading: dict[str, int]
    solver: str
    ablations: dict[str, tuple[str, str]]
    claims: dict[str, tuple[str, str]]
    printed: dict[str, Printed]  # by table

    def figures(self, table: str, case: str, model: str) -> dict[str, float]:
        """What a table of the paper prints for a model, by key; nothing if it has no such row."""
        printed = self.printed.get(table)
        row = printed.rows.get(self.weak.get(case, case), {}).get(model) if printed else None
        return dict(zip(printed.columns, row, strict=True)) if printed and row else {}


PAPER = Paper.model_validate(tomllib.loads(files("bench.paper").joinpath("paper.toml").read_text(encoding="utf-8")))
