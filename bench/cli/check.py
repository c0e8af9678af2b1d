"""bench check"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import options
from bench.core.errors import UsageError, brief

if TYPE_CHECKING:
    from bench.drift.gate import Finding
    from bench.store.results import Study

HEADER = ("run", "verdict", "what", "baseline", "now", "change", "tolerance")


def check(
    baseline: Annotated[Path, typer.Option(metavar="FILE", help="The numbers to hold.")] = Path(
        "results/baseline.json"
    ),
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check stored results, and train nothing.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME|FILE.toml", help="What to train. [default: the baseline's, or ci]")
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Write the baseline from these results.")] = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Append the outcome, for a CI summary.")] = None,
    device: options.Device = "cpu",
    jobs: options.Jobs = None,
    threads: options.Threads = 1,
) -> None:
    """Train the `ci` suite afresh, and fail if a number has moved from the baseline."""
    from tempfile import TemporaryDirectory

    from bench.cli import display
    from bench.drift import baselines, gate
    from bench.report.wording import counted
    from bench.system.files import require_writable

    stored = None if update and not baseline.exists() else baselines.read(baseline)
    if markdown:
        _check_summary(markdown, [baseline, Path(suite or (stored.suite if stored else baseline))], results)
    for path in filter(None, [baseline if update else None, markdown]):
        require_writable(path.parent, "folder")
    with TemporaryDirectory(prefix="bench-check-") as scratch:
        if results:
            suite, studies = baselines.stored_studies(results)
        else:
            suite, scale = (suite, None) if suite else (stored.suite, stored.scale) if stored else ("ci", None)
            studies = _train_afresh(suite, scale, Path(scratch), device, jobs, threads)
        current = gate.snapshot(studies, suite, stored.tolerance if stored else gate.Tolerance())
        findings = gate.unusable(studies)
    if stored and not update:
        findings += gate.compare(stored, current, but={finding.row for finding in findings})
    if findings:
        affected = counted(len({finding.row for finding in findings}), "run")
        verdict = f"FAILED: {affected} did not pass" + (", so the baseline was not written." if update else ".")
        display.table("", HEADER, map(_cells, findings), left=3)
    elif update:
        baselines.write(baseline, current)
        verdict = f"Wrote {counted(len(current.rows), 'run')} to {baseline}."
    else:
        verdict = f"Passed: no drift in {counted(len(current.rows), 'run')}."
    print(verdict)
    if markdown:
        with markdown.open("a", encoding="utf-8") as file:
            file.write(_markdown(verdict, findings))
    raise typer.Exit(1 if findings else 0)


def _check_summary(path: Path, inputs: list[Path], results: Path | None) -> None:
    """The outcome is appended to this file, which would ruin a baseline, a suite, a result, code or data."""
    real, folders = path.resolve(), [results / name for name in ("runs", "studies")] if results else []
    if any(real == file.resolve() or (real.exists() and file.exists() and real.samefile(file)) for file in inputs):
        raise UsageError(f"--markdown {path} is an input of this check; name another file")
    if any(real.is_relative_to(folder.resolve()) for folder in folders):
        raise UsageError(f"--markdown {path} is among the results that are checked; name another file")
    if real.is_dir() or (real.is_file() and not _is_prose(real)):
        raise UsageError(f"--markdown {path} exists and is not a Markdown file; name another file")


def _is_prose(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in ("", ".md", ".markdown", ".txt", ".log", ".out") and b"\0" not in file.read(4096)


def _train_afresh(
    suite: str, scale: str | None, scratch: Path, device: str, jobs: int | None, threads: int
) -> list[Study]:
    from bench.cli.progress import Progress
    from bench.experiment.plan import plan
    from bench.experiment.request import Request
    from bench.experiment.resources import Resources

    experiment = plan(
        Request(suite, scale), Resources(scratch / "results", device, jobs, None, threads, scratch / "cache")
    )
    with Progress(experiment) as progress:
        experiment.run(progress)
    return experiment.studies()


def _cells(finding: Finding) -> list[str]:
    numbers = [f"{finding.before:.5g}", f"{finding.after:.5g}", f"{finding.change:+.2%}", f"±{finding.allowed:.2%}"]
    return [
        brief(finding.row, 120),
        finding.verdict,
        brief(finding.detail),
        *(numbers if finding.verdict == "drift" else [""] * 4),
    ]


def _markdown(verdict: str, findings: list[Finding]) -> str:
    from bench.report.tables.markdown import escape

    rows = [HEADER, ["---"] * len(HEADER), *map(_cells, findings)] if findings else []
    lines = ["### bench check", "", escape(verdict), "", *(f"| {' | '.join(map(escape, row))} |" for row in rows)]
    return "\n".join(lines) + "\n"
