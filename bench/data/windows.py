"""Training batches: short windows of the trajectories, with their inputs."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.objectives import Batch
from bench.core.scaling import Scaling
from bench.core.trajectories import Array, Trajectories

RESIDENT = 1 << 30  # bytes of data kept in main memory; a larger set is read window by window
_DRAWN_TOGETHER = 512  # steps
_READ_TOGETHER = 128  # frames


def _room(device: torch.device) -> int:
    if device.type != "cuda":
        return RESIDENT
    # What torch has cached is free to us, though the driver counts it as used.
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return (torch.cuda.mem_get_info(device)[0] + cached) // 4


class Windows:
    """The windows of a step depend on the seed and the step alone, so all models, and a resumed run, get the same.

    An epoch is one random window from each trajectory, or with `every_window` all windows in a random order.
    """

    def __init__(
        self, data: Trajectories, scaling: Scaling, batch: int, horizon: int, seed: int, every_window: bool = False
    ) -> None:
        self._data, self._scaling, self._batch, self._seed = data, scaling, batch, seed
        self._past, self._every_window = scaling.problem.history - 1, every_window
        self._length = self._past + 1 + horizon
        like, problem = scaling.increment, scaling.problem
        self._params = torch.as_tensor(data.params).to(like)
        fields = data.frames * (problem.channels + len(problem.forcing)) + len(problem.static) + problem.mask
        fits = data.count * fields * data.read(0, 0, 1)[0, 0].size * like.element_size() <= _room(like.device)
        self._resident = self._load() if fits else None
        self._drawn: tuple[int, Tensor] | None = None

    def _read(self, row: int, start: int, end: int) -> dict[str, Tensor]:
        """A piece of one trajectory as models see it, with a batch axis: its `frames`, and its inputs by name."""

        def tensor(values: Array) -> Tensor:
            return torch.tensor(values, device=self._params.device)[None]

        data = self._data
        inputs = self._scaling.inputs(
            self._params[row : row + 1],
            static=tensor(data.static(row)) if data.static else None,
            forcing=tensor(data.forcing(row, start, end)) if data.forcing else None,
            mask=tensor(data.mask(row)) if data.mask else None,
        )
        frames = inputs.masked(self._scaling.normalise(tensor(data.read(row, start, end))[0]))
        return {"frames": frames[None], **inputs.tensors()}

    def _load(self) -> dict[str, Tensor]:
        data, whole = self._data, dict[str, Tensor]()
        for row in range(data.count):
            for start in range(0, data.frames, _READ_TOGETHER):
                end = min(start + _READ_TOGETHER, data.frames)
                for name, piece in self._read(row, start, end).items():
                    timed = name in ("frames", "forcing")
                    if name not in whole:
                        shape = (data.frames, *piece.shape[2:]) if timed else piece.shape[1:]
                        whole[name] = piece.new_empty(data.count, *shape)
                    whole[name][row, slice(start, end) if timed else slice(None)] = piece[0]
        return whole

    def _draw(self, number: int) -> Tensor:
        """The first frames of the windows of many steps, (step, batch), numbered through all trajectories."""
        count, starts = self._data.count, self._data.frames - self._length + 1
        wanted = _DRAWN_TOGETHER * self._batch
        if self._every_window:
            first, skipped = divmod(number * wanted, count * starts)
            epochs = range(first, first + (skipped + wanted) // (count * starts) + 1)
            order = np.concatenate([np.random.default_rng([self._seed, e]).permutation(count * starts) for e in epochs])
            rows, offsets = np.divmod(order[skipped : skipped + wanted], starts)
        else:
            rng = np.random.default_rng([self._seed, number])
            rows = rng.permuted(np.tile(np.arange(count), (-(-wanted // count), 1)), axis=1).ravel()[:wanted]
            offsets = rng.integers(0, starts, wanted)
        return torch.as_tensor(rows * self._data.frames + offsets, device=self._params.device).view(-1, self._batch)

    def _windows(self, firsts: Tensor, length: int) -> Batch:
        if self._resident is None:
            places = (divmod(first, self._data.frames) for first in firsts.tolist())
            pieces = [self._read(row, start, start + length) for row, start in places]
            parts = {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}
        else:
            rows, frames = firsts // self._data.frames, firsts[:, None] + torch.arange(length, device=firsts.device)
            parts = {
                name: whole.flatten(0, 1).index_select(0, frames.flatten()).unflatten(0, frames.shape)
                if name in ("frames", "forcing")
                else whole.index_select(0, rows)
                for name, whole in self._resident.items()
            }
        window = parts.pop("frames")
        if self._past:
            parts["past"] = window[:, : self._past]
        if "forcing" in parts:
            parts["forcing"] = parts["forcing"][:, self._past :]
        return Batch(window[:, self._past :], Inputs(**parts))

    def _firsts(self, step: int) -> Tensor:
        number, place = divmod(step, _DRAWN_TOGETHER)
        if self._drawn is None or self._drawn[0] != number:
            self._drawn = number, self._draw(number)
        return self._drawn[1][place]

    def __getitem__(self, step: int) -> Batch:
        return self._windows(self._firsts(step), self._length)

    def of_steps(self, steps: range) -> Batch:
        """The windows of several steps as one batch."""
        return self._windows(torch.cat([self._firsts(step) for step in steps]), self._length)

    def pairs(self, batch: int) -> Iterator[Batch]:
        """Every frame with the one after it, once, in order."""
        starts = torch.arange(self._data.frames - self._past - 1, device=self._params.device)
        for row in range(self._data.count):
            for firsts in (row * self._data.frames + starts).split(batch):
                yield self._windows(firsts, self._past + 2)
