"""The `bench` command. Command files import what they need only when they run, which keeps --help quick."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bench.accel.allocator import keep_freed_memory
from bench.cli import (
    cache,
    check,
    compare,
    curves,
    data,
    export,
    figure,
    listing,
    pack,
    predict,
    report,
    run,
    score,
    table,
    tune,
)

app = typer.Typer(
    help="A long-rollout benchmark for neural PDE solvers.",
    epilog="Start with `bench run --suite long-horizon`, then `bench table --out table1.tex`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("table")(table.table)
app.command("compare")(compare.compare)
app.command("figure")(figure.figure)
app.command("curves")(curves.curves)
app.command("report")(report.report)
app.command("pack")(pack.pack)
app.command("check")(check.check)
app.command("tune")(tune.tune)
app.command("list")(listing.listing)
app.add_typer(data.app, name="data")
app.command("predict")(predict.predict)
app.command("score")(score.score)
app.command("export")(export.export)
app.add_typer(cache.app, name="cache")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"afno-bench {version('afno-bench')}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None: ...


def invoke(arguments: Sequence[str]) -> int:
    """Run a command. The exit code is 0 if done, 1 if a run failed or drift was found, 2 for bad usage or input."""
    from bench.core.errors import UsageError

    try:
        return app(list(arguments), prog_name="bench", standalone_mode=False) or 0
    except UsageError as error:
        message, code = str(error), 2
    except OSError as error:
        message, code = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}", 1
    except Exception as error:
        if not hasattr(error, "format_message"):  # the parser's errors have no public base class
            raise
        message, code = error.format_message(), 2
    print(message if not arguments else f"error: {message}", file=sys.stderr)
    return code


def main() -> None:
    sys.path.append("")  # so that package.module:Name finds a package in the working folder
    keep_freed_memory()
    code = invoke(sys.argv[1:])
    if code == 130:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
    sys.exit(code)
