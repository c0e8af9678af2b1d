"""The rows of docs/afno-g.md: AFNO-G against the best other learned model on each problem of the leaderboard."""

from pathlib import Path

from bench.report.comparison import ratio_of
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
        ratio = ratio_of(contest, Selection(), OURS, rival)
        doubt = " to ".join(short(float(f"{end:.2g}")) for end in ratio.interval) if ratio.gap.tested else "one seed"
        figures = f"{means[OURS]:#.2g} | {means[rival]:#.2g}, {cells[rival].model.label}"
        print(f"| `{contest.case.name}` | {figures} | {ratio.value:#.2g} | {doubt} |")
