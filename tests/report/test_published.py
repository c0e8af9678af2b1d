"""The committed tables are those of the committed results."""

from pathlib import Path

import pytest

from bench.report.tables import catalogue, formats, summaries
from bench.store.results import Results

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("scale", sorted(path.name for path in (ROOT / "results/published").iterdir()))
def test_the_committed_tables_follow_from_the_committed_results(scale, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    results, committed = Results([Path("results/published", scale)]), Path("reports/published", scale)
    tables = [catalogue.find(results, name) for name in catalogue.TABLES]
    tables = [table for table in (*tables, summaries.ranking(results), summaries.measured_theory(results)) if table]
    assert {table.stem for table in tables} == {path.stem for path in committed.glob("*.md")}
    for table in tables:
        for name in (f"{table.stem}.md", f"{table.stem}.tex"):
            assert formats.write(table, tmp_path / name).read_bytes() == (committed / name).read_bytes(), name
