"""What one table is made from, and the shape that most tables share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.core.errors import UsageError
from bench.report import measures
from bench.report.measures import COSTS, STANDARD, TRAINING_WORK, Measure, Step, at_step
from bench.report.scope import View, steps_in_words
from bench.report.tables import marks, records
from bench.report.tables.layout import Quoted, Table

COST_NOTE = "FLOPs are for one step of a rollout."


class Unfit(UsageError):
    """A table cannot show the metric or the step that the reader chose."""


@dataclass(frozen=True)
class Sheet:
    name: str
    view: View
    quoted: Quoted | None = None
    deviation: bool = False  # ± the standard deviation, in place of the interval

    def table(
        self,
        title: str,
        shown: Sequence[Measure],
        notes: Sequence[str],
        further: Sequence[Measure] = (),
        costs: Sequence[Measure] = COSTS,
    ) -> Table:
        """A block for each problem, with a row for each model. `further` measures go into the CSV file alone."""
        contests, quoted = self.view.contests, self.quoted
        blocks = [marks.block(contest, [*shown, *costs], quoted, self.deviation) for contest in contests]
        legend = marks.legend(blocks, max(contest.seeds for contest in contests))
        return Table(
            self.name,
            title,
            self.view.scale,
            ["Equation", "Model", *(measure.label for measure in (*shown, *costs))],
            blocks,
            [*notes, *legend, quoted.note] if quoted else [*notes, *legend],
            lambda: records.by_model(contests, [*shown, *further, *costs, *TRAINING_WORK], quoted),
            self.view.to_complete,
        )

    def steps(self, step: Step) -> str:
        return steps_in_words(self.view.contests, step)

    def keys(self, usual: Sequence[str]) -> list[str]:
        """The metric that the reader chose; or else these, and those that only some results have."""
        chosen = self.view.selection.metric
        return [chosen] if chosen else [*usual, *measures.further_metrics(self.view.cells)]

    def along_the_rollout(
        self, title: str, usual: Sequence[str], options: Sequence[Measure] = (), notes: Sequence[str] = ()
    ) -> Table:
        """Errors at the last step, or at the reader's, after the columns `options`."""
        keys, step = self.keys(usual), self.view.selection.step_or(measures.last_step)
        further = [at_step(key, step) for key in STANDARD if key not in keys]
        # Figures printed elsewhere are of their own step.
        sheet = replace(self, quoted=None) if self.view.selection.step else self
        shown = [*options, *(at_step(key, step) for key in keys)]
        return sheet.table(title, shown, [f"Errors at {self.steps(step)}.", *notes, COST_NOTE], further)

    def refuse_metric_and_step(self) -> None:
        if self.view.selection.metric or self.view.selection.step:
            raise Unfit(f"table {self.name} has fixed columns, so it takes no --metric or --step")
