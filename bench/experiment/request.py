"""What a user asks for. Nothing here needs torch, so a request that is past a limit is refused at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.core.errors import UsageError, choose
from bench.core.trajectories import Split
from bench.data.readers.options import ReadOptions
from bench.experiment import limits, suite
from bench.experiment.overrides import scales
from bench.experiment.suite import Case, Suite

DEFAULT_SUITE = "long-horizon"


@dataclass(frozen=True)
class Request:
    """The options of `bench run`. Those that are left out come from the suite."""

    suite: str | None = None
    scale: str | None = None
    pdes: Sequence[str] = ()
    models: Sequence[str] = ()
    seeds: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    scored: Split = "test"
    data: str = ""  # a user's file or folder; with it, only the PDEs that are named run
    reading: ReadOptions = field(default_factory=ReadOptions)
    metrics: Sequence[str] = ()  # the user's own
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # one key, with its values

    def __post_init__(self) -> None:
        limits.check_count("seeds", self.seeds)
        limits.check_settings({**self.overrides, **self.sweep})
        if len(self.sweep) > 1 or not all(isinstance(v, list | tuple) and v for v in self.sweep.values()):
            raise UsageError("a sweep is one key with a list of values, as in --sweep train=32,64,128")
        if both := self.sweep.keys() & self.overrides.keys():
            raise UsageError(f"{min(both):.60} is both set and swept; give it once")
        if not self.data and (words := self.reading.arguments()):
            raise UsageError(f"{words[0]} says how to read --data, and there is none; --set changes a PDE")
        self.members()

    def members(self) -> list[tuple[str, Suite]]:
        """The suite, or those that it includes, by the names that --suite takes."""
        return suite.members(self.suite or DEFAULT_SUITE)

    def applied(self, member: Suite) -> Iterator[Suite]:
        """A suite under this request's scale, seeds, settings and metrics; once for each value of a sweep."""
        # The paper's recipe belongs to the paper's suites. Data that is given alone deserves the best one.
        recipe = "modern" if self.data and not self.suite else member.recipe
        changes = {
            "scale": choose("scale", self.scale or member.scale, scales()),
            "seeds": self.seeds or member.seeds,
            "metrics": list(dict.fromkeys([*member.metrics, *self.metrics])),
        }
        for swept in [{key: value} for key, values in self.sweep.items() for value in values] or [{}]:
            yield member.replace(**changes, set={"recipe": recipe, **member.set, **self.overrides, **swept})

    def data_case(self) -> Case:
        return Case(data=self.data, **dict(self.reading))

    def arguments(self) -> tuple[str, ...]:
        """The options that bring the user's data and metrics back when the command is repeated."""
        words = [word for metric in self.metrics for word in ("--metric", metric)]
        if self.data:
            words += [word for pde in self.pdes for word in ("--pde", pde)]
            words += ["--data", self.data, *self.reading.arguments()]
        return tuple(words)
