"""Baseline files, and the stored results that they are compared with."""

from pathlib import Path

from pydantic import ValidationError

from bench.core.errors import UsageError, brief, refuse_newer
from bench.drift.gate import Baseline, folded
from bench.store.documents import MANY_FAULTS, first_fault, read_json
from bench.store.records import VERSION
from bench.store.results import Results, Study
from bench.system.files import write_text


def read(path: Path) -> Baseline:
    try:
        values = read_json(path, Baseline.megabytes)
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}; --update writes one") from error
    except ValueError as error:
        raise UsageError(f"the baseline {path} is not JSON that can be read: {brief(str(error), 100)}") from error
    if isinstance(values, dict) and isinstance(values.get("version"), int):
        refuse_newer(path, values["version"], VERSION)
    try:
        Baseline.model_validate(values)
    except ValidationError as error:
        if error.error_count() > MANY_FAULTS:
            raise UsageError(f"{path} is not a baseline: {first_fault(error)}") from None
    baseline = Baseline.parse(values, f"the baseline {path}")
    return baseline.replace(rows=folded(baseline.rows))


def write(path: Path, baseline: Baseline) -> None:
    write_text(path, baseline.model_dump_json(indent=1) + "\n")


def stored_studies(folder: Path) -> tuple[str, list[Study]]:
    """The suite that was last run into the folder, and every study there of its scale and settings."""
    results = Results([folder])
    return results.latest.suite, results.studies()
