"""The rows of docs/afno-g.md: AFNO-G against the best other learned model on each problem of the leaderboard."""

import math
from pathlib import Path

from bench.report.scope import Selection, contests_of
from bench.report.wording import short
from bench.store.results import Results

LEADERBOARD = Path(__file__).parents[1] / "results/published/leaderboard"
OURS = "afno-g"

if __name__ == "__main__":
    for contest in contests_of(Results([LEADERBOARD]).study("long-horizon"), Selection()):
        error, cells = Selection().error(contest), contest.cells
        means = {name: error.mean(cell) for name, cell in cells.items() if cell.model.role != "control"}
        rival = min(means.keys() - {OURS}, key=means.get)
        gap = contest.pairs(error).gap(OURS, rival)
        doubt = (
            " to ".join(short(float(f"{math.exp(end):.2g}")) for end in gap.interval()) if gap.tested else "one seed"
        )
        figures = f"{means[OURS]:#.2g} | {means[rival]:#.2g}, {cells[rival].model.label}"
        print(f"| `{contest.case.name}` | {figures} | {math.exp(gap.value):#.2g} | {doubt} |")
