"""Training batches: an epoch is one random window from each trajectory."""

import numpy as np
import torch
from torch import Tensor

from bench.core.scaling import Scaling
from bench.core.trajectories import Trajectories

RESIDENT = 1 << 30  # bytes of data kept in main memory; a larger set is read window by window
_DRAWN_TOGETHER = 512  # steps


class Windows:
    """The windows of a step depend on the seed and the step alone, so all models, and a resumed run, get the same."""

    def __init__(self, data: Trajectories, scaling: Scaling, batch: int, horizon: int, seed: int) -> None:
        self._data, self._scaling, self._batch, self._length, self._seed = data, scaling, batch, horizon + 1, seed
        like = scaling.increment
        self._params = torch.as_tensor(data.params).to(like)
        frame = data.read(0, 0, 1)
        room = torch.cuda.mem_get_info(like.device)[0] // 4 if like.is_cuda else RESIDENT
        self._resident = None
        if data.count * data.frames * frame.size * like.element_size() <= room:
            self._resident = like.new_empty(data.count * data.frames, *frame.shape[1:])
            for index, rows in enumerate(self._resident.split(data.frames)):
                for start in range(0, data.frames, 128):
                    rows[start : start + 128] = self._read(index, start, min(start + 128, data.frames))
        self._drawn = -1, torch.empty(0), torch.empty(0)

    def _read(self, index: int, start: int, end: int) -> Tensor:
        return self._scaling.normalise(torch.tensor(self._data.read(index, start, end), device=self._params.device))

    def _draw(self, number: int) -> tuple[int, Tensor, Tensor]:
        """For many steps at once: the frames of each window, numbered through all trajectories, and the parameters."""
        rng, count = np.random.default_rng([self._seed, number]), self._data.count
        wanted = _DRAWN_TOGETHER * self._batch
        order = rng.permuted(np.tile(np.arange(count), (-(-wanted // count), 1)), axis=1).ravel()[:wanted]
        firsts = order * self._data.frames + rng.integers(0, self._data.frames - self._length + 1, wanted)
        frames = torch.as_tensor(firsts[:, None] + np.arange(self._length), device=self._params.device)
        params = self._params[torch.as_tensor(order, device=self._params.device)]
        return number, frames.view(_DRAWN_TOGETHER, self._batch, -1), params.unflatten(0, (_DRAWN_TOGETHER, -1))

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Normalised windows (batch, horizon + 1, channel, *grid), and their parameters."""
        number, place = divmod(step, _DRAWN_TOGETHER)
        if self._drawn[0] != number:
            self._drawn = self._draw(number)
        frames, params = self._drawn[1][place], self._drawn[2][place]
        if self._resident is not None:
            return self._resident.index_select(0, frames.flatten()).unflatten(0, frames.shape), params
        starts = (divmod(first, self._data.frames) for first in frames[:, 0].tolist())
        return torch.stack([self._read(index, start, start + self._length) for index, start in starts]), params
