"""What one table is made from, and the shape that most tables share."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.report import measures, wording
from bench.report.measures import COSTS, Measure, at_step
from bench.report.paper import PAPER
from bench.report.scope import Contest, to_complete
from bench.report.tables import comparison, records
from bench.report.tables.layout import Table
from bench.store.results import Results

ERRORS = ("mse", "rel_l2", "rel_h1")
COST_NOTE = "FLOPs are for one step of a rollout."


@dataclass(frozen=True)
class Sheet:
    name: str
    results: Results
    studies: Sequence[str]
    contests: list[Contest]
    paper: bool = False

    def table(
        self,
        title: str,
        shown: Sequence[Measure],
        notes: Sequence[str],
        further: Sequence[Measure] = (),
        costs: Sequence[Measure] = COSTS,
    ) -> Table:
        """`further` measures go into the CSV file alone."""
        quoted = self.name * self.paper
        blocks = [comparison.block(contest, [*shown, *costs], quoted) for contest in self.contests]
        unquoted = ["The paper prints no figures for this table."] * (self.paper and self.name not in PAPER.printed)
        return Table(
            self.name,
            title,
            wording.scale_line(self.results),
            ["Equation", "Model", *(measure.label for measure in (*shown, *costs))],
            blocks,
            [*notes, *comparison.legend(blocks, max(contest.seeds for contest in self.contests)), *unquoted],
            lambda: records.by_model(self.contests, [*shown, *further, *costs], quoted),
            to_complete(self.results, self.studies),
        )

    def steps(self, step: measures.Step = measures.last_step) -> str:
        """Such as "step 80 on 1D-Burgers; step 20 on 2D-NS"."""
        labels: dict[int, list[str]] = {}
        for contest in self.contests:
            labels.setdefault(step(contest.case), []).append(contest.case.label)
        named = len(labels) > 1
        return "; ".join(f"step {at}" + f" on {', '.join(names)}" * named for at, names in labels.items())

    def at_the_end(self, title: str, options: Sequence[Measure] = (), note: str = "") -> Table:
        further = [at_step(key) for key in records.FRAME_KEYS if key not in ERRORS]
        notes = [f"Errors at {self.steps()}.", *[note] * bool(note), COST_NOTE]
        return self.table(title, [*options, *map(at_step, ERRORS)], notes, further)
