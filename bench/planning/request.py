"""What a user asks for, and the cases of a suite that it selects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.core.errors import UsageError
from bench.core.registry import PDES
from bench.core.trajectories import Split
from bench.data.readers.options import ReadOptions
from bench.planning.suite import Case, Suite


@dataclass(frozen=True)
class Request:
    suite: str = "long-horizon"
    scale: str | None = None  # by default the suite's
    pdes: Sequence[str] = ()
    models: Sequence[str] = ()
    seeds: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    scored: Split = "test"
    data: str = ""  # a user's file or folder; with it, only the PDEs that are named run
    reading: ReadOptions = field(default_factory=ReadOptions)

    def data_case(self) -> Case:
        return Case(data=self.data, **dict(self.reading))

    def arguments(self) -> tuple[str, ...]:
        """The options that bring the user's data back when the command is repeated."""
        if not self.data:
            return ()
        pdes = [word for pde in self.pdes for word in ("--pde", pde)]
        return *pdes, "--data", self.data, *self.reading.arguments()


def cases_of(suite: Suite) -> dict[str, Case]:
    return {PDES.get(reference).name: Case(pde=reference) for reference in suite.pdes} | suite.cases


def _chosen_cases(cases: dict[str, Case], wanted: Sequence[str], may_add: bool) -> dict[str, Case]:
    chosen: dict[str, Case] = {}
    for reference in wanted:
        matches = {name: case for name, case in cases.items() if name.lower() == reference.lower()}
        if not matches or reference.lower() in PDES.names():
            plugin = PDES.get(reference)
            matches |= {name: case for name, case in cases.items() if case.pde and PDES.get(case.pde) == plugin}
            matches = matches or ({plugin.name: Case(pde=reference)} if may_add else {})
        chosen |= matches
    return chosen if wanted else cases


def requested_cases(request: Request, suite: Suite, alone: bool) -> dict[str, Case]:
    """By name. That of --data is empty, since the data gives it."""
    # A suite that fixes coefficients is about its own PDEs. In a group of suites, options only narrow.
    takes_any = alone and not any(case.train or case.test for case in suite.cases.values())
    cases = _chosen_cases(cases_of(suite), request.pdes, takes_any)
    if not request.data:
        if words := request.reading.arguments():
            raise UsageError(f"{words[0]} says how to read --data, and there is none; --set changes a PDE")
        return cases
    if not takes_any:
        raise UsageError(f"the suite {request.suite} is about its own PDEs; run --data with one such as long-horizon")
    return (cases if request.pdes else {}) | {"": request.data_case()}
