"""Which tables some results have. A study with tables of its own, such as a paper's, adds them to these."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bench.core.errors import UsageError, choose
from bench.report.scope import Selection, View
from bench.report.sweeps import last_sweep
from bench.report.tables import errors, leaderboard, summaries, sweep
from bench.report.tables.layout import Quoted, Table
from bench.report.tables.sheet import Sheet, Unfit
from bench.report.tables.studies import resolution, statistics
from bench.store.results import Results


@dataclass(frozen=True)
class Listing:
    """How one table is made."""

    make: Callable[[Sheet], Table | None]
    studies: Sequence[str] = ()  # by default the outline's main ones
    without: Collection[str] = ()  # models of those studies that belong to another table
    errors: bool = True  # whether it shows any
    overall: bool = False  # whether it sums problems up, and so leaves out those set aside
    number: str = ""  # what a publication calls it, such as "Table I"
    quoted: Quoted | None = None


SWEEP = "sweep"
TABLES = {
    "summary": Listing(summaries.summary, overall=True),
    "ranking": Listing(summaries.ranking, overall=True),
    "leaderboard": Listing(leaderboard.table, overall=True),
    "1": Listing(errors.by_metric),
    "long-horizon": Listing(errors.by_step),
    "statistics": Listing(statistics, ["statistics"]),
    "resolution": Listing(resolution, ["resolution"]),
    SWEEP: Listing(sweep.table),
}


@dataclass(frozen=True)
class Outline:
    """Results, the reader's filters, and the tables that can be made of them."""

    results: Results
    main: Sequence[str]  # the studies that the general tables and figures show
    tables: Mapping[str, Listing] = field(default_factory=lambda: TABLES)
    aside: Collection[str] = ()  # cases that only repeat another, and so do not count in a ranking
    selection: Selection = field(default_factory=Selection)

    @property
    def studies(self) -> list[str]:
        """All that some table shows."""
        return list(dict.fromkeys([*self.main, *(name for one in self.tables.values() for name in one.studies)]))

    def select(self, selection: Selection, swept: bool = False) -> "Outline":
        """With these filters, once they are known to fit the results, or their last sweep if `swept`."""
        found = last_sweep(self.results) if swept else None
        return replace(self, selection=selection.checked(found.studies if found else self.results.studies()))

    def view(self, studies: Sequence[str] = (), without: Collection[str] = ()) -> View:
        return View(self.results, studies or self.main, self.selection, without)

    @property
    def overall(self) -> View:
        """The problems that a ranking or a comparison is over."""
        view = self.view()
        counted = replace(view, aside=self.aside)
        return counted if counted.contests and not self.selection.pdes else view

    def find(self, name: str, deviation: bool = False) -> Table | None:
        """The table, unless it has nothing to show. With `deviation`, means have ± one standard deviation."""
        listing = self.tables[name]
        view = self.overall if listing.overall else self.view(listing.studies, listing.without)
        if not view.contests and name != SWEEP:
            return None
        table = listing.make(Sheet(name, view, listing.quoted, deviation))
        return table and replace(table, number=listing.number)

    def find_if_it_fits(self, name: str) -> Table | None:
        """Nor is there one if it cannot show the reader's metric or step."""
        try:
            return self.find(name)
        except Unfit:
            return None

    def require(self, asked: str, deviation: bool = False) -> Table:
        name = choose("table", asked, self.tables)
        if table := self.find(name, deviation):
            return table
        if name == SWEEP and not last_sweep(self.results):
            raise UsageError("these results hold no sweep; `bench run --sweep KEY=A,B,C` makes one")
        studies = self.tables[name].studies or self.main
        if any(map(self.results.study, studies)) and (self.selection.models or self.selection.pdes):
            raise UsageError(f"table {name} has none of the models and problems that you chose")
        last, command = self.results.latest.study, self.results.command(studies[0])
        others = " or ".join(f"--table {other}" for other, one in self.tables.items() if last in one.studies)
        hint = f". The last run was {last}, which {others} shows" if others else ""
        raise UsageError(f"table {name} has no results at scale {self.results.scale}; `{command}` makes them{hint}")
