"""What every way of stepping a simulator shares: drawing its starts, and reading fields from its states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import NotApplicable, UsageError
from bench.core.inputs import Inputs
from bench.core.simulator import Simulator
from bench.core.trajectories import Split
from bench.numerics.grid import CPU, FourierGrid, NumpyGrid
from bench.solvers.calls import Call, blamed
from bench.solvers.input_fields import InputFields
from bench.solvers.seeding import globals_kept, seed_globals, stream
from bench.solvers.states import Layout, handed, parts_of, same_but_for_ones

NO_INPUTS = Inputs(torch.empty(0))


@dataclass(frozen=True)
class Draw:
    """All that is random about the start of one trajectory."""

    state: Any  # as `initial` returned it
    inputs: InputFields
    forcing: dict[str, Tensor]  # at the time of that state


class Solver(ABC):
    """A simulator on one grid. `encode` and `decode` convert between states and fields, (batch, channel, *grid).

    Its `Inputs` are in physical units, on its grid.

    Args:
        numpy: whether the simulator's code is given NumPy's arrays, and not tensors.
    """

    takes_dt = True  # whether the length of a step can be changed

    def __init__(
        self,
        simulator: Simulator,
        shape: tuple[int, ...],
        dtype: torch.dtype = torch.float64,
        device: torch.device = CPU,
        numpy: bool = False,
    ) -> None:
        # Code that reads `self.points` then agrees with code that reads `grid.shape`.
        self.simulator, self.name, self.numpy = simulator.replace(points=max(shape)), simulator.name, numpy
        complex_field, centred = getattr(simulator, "complex_field", False), simulator.coarsening == "average"
        self.grid = FourierGrid(shape, simulator.axis_lengths(), complex_field, dtype, device, centred)
        exact = replace(self.grid, dtype=torch.float64, device=CPU)
        self._drawn_on = NumpyGrid(exact) if numpy else exact
        self.given_grid = self._drawn_on if numpy else self.grid
        self.follow("test", 0)

    def follow(self, split: Split, index: int) -> None:
        """From now on, a step or an observation that is random draws the numbers of this trajectory."""
        self.step_rng, self._observe_rng = stream(split, index, "step"), stream(split, index, "observe")
        self._split = split

    def random_state(self) -> object:
        """Changes whenever a step or an observation draws from its `rng`."""
        return self.step_rng.bit_generator.state, self._observe_rng.bit_generator.state

    def blamed(self, method: str) -> AbstractContextManager[None]:
        return blamed(f"{self.name}.{method}", type(self.simulator))

    @contextmanager
    def preparing(self, method: str) -> Iterator[None]:
        """For work that all trajectories share. If it draws random numbers, they are always the same."""
        with globals_kept(), self.blamed(method):
            yield

    def draw(self, split: Split, index: int) -> Draw:
        """The start of one trajectory, before any warm-up. This seeds the global generators."""
        seed_globals(split, index)
        inputs = self._draw_inputs(split, index)
        forcing = inputs.at(-self.simulator.warm_up * self.simulator.dt)
        values = {name: handed(field, self.numpy) for name, field in (inputs.fixed | forcing).items()}
        return Draw(self._draw("initial", values | {"rng": stream(split, index, "initial")}), inputs, forcing)

    def _draw_inputs(self, split: Split, index: int) -> InputFields:
        given = self._draw("inputs", {"rng": stream(split, index, "inputs")})
        return InputFields(given, self.grid.shape, f"{self.name}.inputs", type(self.simulator))

    def _draw(self, method: str, values: dict[str, Any]) -> Any:
        values = {"grid": self._drawn_on, **values}
        with self.blamed(method):
            return Call(getattr(self.simulator, method), f"{self.name}.{method}", values, ("grid", "rng"))(values)

    @cached_property
    def inputs(self) -> InputFields:
        """Those of one trajectory, which name those of all."""
        with self.preparing("inputs"):
            return self._draw_inputs("train", 0)

    @cached_property
    def layout(self) -> Layout:
        with globals_kept():
            example = self.draw("train", 0).state
        if not self.simulator.defines("observe"):
            self._field(example, "initial", None)
        return Layout(example, f"{self.name}.initial")

    def _field(self, value: Any, method: str, batch: int | None) -> Tensor:
        """(batch, channel, *grid), from a field as the simulator's `method` gave it."""
        who, lead = f"{self.name}.{method}", () if batch is None else (batch,)
        parts, wanted = parts_of(value, who), (*lead, len(self.simulator.channels), *self.grid.shape)
        alike = len({part.shape for part in parts}) == 1 and parts[0].dim() >= len(lead)
        field = torch.stack(parts, len(lead)) if alike and len(parts) > 1 else parts[0]
        if not alike or not same_but_for_ones(tuple(field.shape), wanted):
            found = tuple(field.shape) if alike else [tuple(part.shape) for part in parts[:4]]
            axes = "(channel, *grid)" if batch is None else "(batch, channel, *grid)"
            hint = "; bench coarsens it" if method == "observe" else "; set `channels` and `dims`, or define observe"
            raise UsageError(f"{who} returned shape {found}, not {axes} = {wanted}{hint}")
        if field.is_complex():
            raise UsageError(f"{who} returned complex values; let observe give their real and imaginary parts")
        return field.reshape(batch or 1, *wanted[len(lead) :])

    def cast(self, values: Tensor) -> Tensor:
        return values.to(self.grid.device, self.grid.dtype.to_complex() if values.is_complex() else self.grid.dtype)

    def groups(self, count: int) -> Iterator[tuple[slice, int | None]]:
        """The rows that the simulator's code takes in each call, and their number if it takes them as a batch."""
        if self.simulator.batched:
            return iter([(slice(None), count)])
        return ((slice(row, row + 1), None) for row in range(count))

    def _method(self, method: str) -> Callable[[Any], Any]:
        values = {"grid": self.given_grid, "rng": self._observe_rng, "split": self._split}
        call = Call(getattr(self.simulator, method), f"{self.name}.{method}", values, ("state",))
        return lambda state: call(values | {"state": state})

    def begin(self, draws: list[Draw]) -> Tensor:
        """The state of these trajectories at their start."""
        return self.lift(self.packed(draws))

    def packed(self, draws: list[Draw]) -> Tensor:
        return torch.cat([self.cast(self.layout.pack(draw.state, f"{self.name}.initial")) for draw in draws])

    def encode(self, field: Tensor) -> Tensor:
        if not self.simulator.defines("observe"):
            return self.lift(field.flatten(1))
        if not self.simulator.defines("state_from"):
            raise NotApplicable(f"the fields of {self.name} show only part of its state, and it has no state_from")
        state_from, states = self._method("state_from"), []
        with self.blamed("state_from"):
            for rows, batch in self.groups(len(field)):
                state = state_from(handed(field[rows] if batch else field[rows][0], self.numpy))
                states.append(self.cast(self.layout.pack(state, f"{self.name}.state_from", batch)))
        return self.lift(torch.cat(states))

    def decode(self, state: Tensor) -> Tensor:
        return self.observed(self.lower(state))

    def observed(self, packed: Tensor) -> Tensor:
        if not self.simulator.defines("observe"):
            return packed.reshape(len(packed), -1, *self.grid.shape)
        observe, fields = self._method("observe"), []
        with self.blamed("observe"):
            for rows, batch in self.groups(len(packed)):
                seen = observe(self.layout.unpack(packed[rows], self.simulator.batched, self.numpy))
                fields.append(self.cast(self._field(seen, "observe", batch)))
        return torch.cat(fields)

    def lift(self, packed: Tensor) -> Tensor:
        """The state that `advance` takes, from the simulator's own values, (batch, value)."""
        return packed

    def lower(self, state: Tensor) -> Tensor:
        """The inverse of `lift`."""
        return state

    def fixed(self, inputs: Inputs) -> dict[str, Tensor]:
        """The static fields and the mask by name, each (batch, *grid)."""
        static = {} if inputs.static is None else dict(zip(self.inputs.static, inputs.static.unbind(1), strict=True))
        return static if inputs.mask is None else static | {"mask": inputs.mask[:, 0]}

    def forcing(self, inputs: Inputs, share: float) -> dict[str, Tensor]:
        """The forcing by name, each (batch, *grid), at `share` of the way from one frame to the next."""
        if inputs.forcing is None:
            return {}
        between = torch.lerp(inputs.forcing[:, 0], inputs.forcing[:, 1], share)
        return dict(zip(self.inputs.forcing, between.unbind(1), strict=True))

    @abstractmethod
    def advance(
        self, state: Tensor, substeps: int | None = None, inputs: Inputs = NO_INPUTS, stop: int | None = None
    ) -> Tensor:
        """The state one frame later, in `substeps` steps; or after only the first `stop` of them."""

    def unresolved(self, state: Tensor) -> bool:
        """Whether the grid is too coarse for this state, as far as the solver can tell."""
        return False
