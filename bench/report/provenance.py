"""Where the results in a report came from."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.report import commands
from bench.store.results import Results


@dataclass(frozen=True)
class Account:
    """How much of a study there is."""

    study: str
    state: str
    counts: str
    command: str


def _account(results: Results, name: str) -> Account:
    study, command = results.study(name), commands.afresh(results.command(name))
    if not study:
        return Account(name, "not run", "", command)
    counts: Counter[str] = Counter()
    for cell in study.cells.values():
        counts.update(done=len(cell.results), failed=len(cell.failed), missing=len(cell.missing))
    counts["skipped"] = len(study.skipped)
    listed = ", ".join(f"{number} {what}" for what, number in counts.items() if number)
    return Account(name, "complete" if study.complete else "partial", listed, command)


def accounts(results: Results, wanted: Sequence[str]) -> list[Account]:
    """Of the studies that were run, and those that are `wanted`."""
    names = dict.fromkeys([*wanted, *(study.manifest.study for study in results.studies())])
    return [_account(results, name) for name in names]


def leaves(values: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Nested values as flat pairs of name and text."""
    if isinstance(values, Mapping):
        for key, value in values.items():
            yield from leaves(value, f"{name}: {key}" if name else key)
    elif isinstance(values, list) and len(values) == 1:
        yield from leaves(values[0], name)
    else:
        yield name, str(values)


def origins(results: Results) -> dict[str, str]:
    """Every value that the results record for their code, libraries and hardware, and the span of their dates."""
    found: dict[str, set[str]] = {}
    for cell in (cell for study in results.studies() for cell in study.cells.values()):
        for key, value in (leaf for result in cell.results.values() for leaf in leaves(result.provenance)):
            found.setdefault(key, set()).add(value)
    if dates := found.get("date"):
        found["date"] = {" to ".join(sorted({min(dates)[:10], max(dates)[:10]}))}
    return {key: ", ".join(sorted(values)) for key, values in found.items()}


def problems(results: Results) -> list[str]:
    """Each failure and each skip, with its whole cause."""
    lines = []
    for study in results.studies():
        for (case, model), cell in study.cells.items():
            lines += [f"{model} failed on {case}, seed {seed}: {cause}" for seed, cause in cell.failed.items()]
        lines += [f"{model} was skipped on {case}: {reason}" for (case, model), reason in study.skipped.items()]
    return list(dict.fromkeys(lines))
