"""The committed tables are those of the committed results, which also shows that stored results still open."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("table", "file"), [("1", "table1.md"), ("1", "table1.tex"), ("long-horizon", "long-horizon.md")]
)
def test_the_committed_tables_follow_from_the_committed_results(cli, table, file):
    assert cli("table --table", table, "--out", file, "--results", ROOT / "results/published/quick").code == 0
    assert Path(file).read_bytes() == (ROOT / "reports/published/quick" / file).read_bytes()
