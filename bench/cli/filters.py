"""The options of the commands that read results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.options import RESULTS

if TYPE_CHECKING:
    from bench.report.outline import Outline

Models = Annotated[list[str] | None, Option("--model", metavar="NAME", help="Only this model. Repeatable.")]
Pdes = Annotated[list[str] | None, Option("--pde", metavar="NAME", help="Only this problem. Repeatable.")]
Metric = Annotated[str | None, Option(metavar="KEY", help="This metric; see `bench list metrics`.")]
Step = Annotated[int | None, Option(metavar="N", min=1, help="This step of the rollout.")]
Published = Annotated[bool, Option("--published", help="Add the published scores that share your protocol.")]


def opened(
    folders: list[Path] | None,
    models: list[str] | None = None,
    pdes: list[str] | None = None,
    metric: str | None = None,
    step: int | None = None,
    published: bool = False,
    quoting: bool = False,
    wanted: str = "",
) -> Outline:
    from bench.analysis import open_results
    from bench.report.scope import Selection

    selection = Selection(models or (), pdes or (), metric or "", step or 0)
    return open_results(folders or [RESULTS], selection, published, quoting, wanted)
