"""SOAP (Vyas et al., arXiv 2409.11321): Adam in the eigenbasis of each weight's gradients, one basis an axis.

A small network's step is mostly the cost of calls, so weights of one shape are stacked and take each product together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

BETAS = (0.8, 0.95)  # a short memory of the gradient did better than the usual 0.95 on validation data
EPSILON = 1e-12
REFRESH = 20  # steps between new bases
LONGEST_AXIS = 256  # a longer axis keeps its own basis, since turning it would cost more than the step
_STACK = 1 << 17  # entries that stay in the processor's cache; a larger weight is a stack of its own

# Tensors with a row a weight: Adam's `mean` and `square` in the turned axes, and a `gram` and a `basis` an axis.
State = dict[str, Tensor]


class SOAP(torch.optim.Optimizer):
    """For real weights with two axes or more. Its first step only finds the bases.

    A step is `descend`, which a CUDA graph can replay, and then `count`, which it cannot.
    """

    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "taken": 0})
        self._correction = weights[0].new_zeros(())  # of Adam's bias, in the coming step
        self._places: dict[tuple[int, ...], Tensor] = {}  # rows of a stack, kept since a graph cannot fetch them
        alike = defaultdict(list)
        for weight in weights:
            alike[weight.shape, weight.dtype].append(weight)
        self._stacks: list[list[Tensor]] = []
        for group in alike.values():
            size = max(1, _STACK // max(1, group[0].numel()))
            self._stacks += [group[first : first + size] for first in range(0, len(group), size)]

    def step(self, closure: Any = None) -> Any:
        self.descend()
        self.count()

    @torch.no_grad()
    def descend(self, spoilt: Tensor | None = None) -> None:
        """Where `spoilt` is true, the gradients are not looked at and the weights stay."""
        (settings,) = self.param_groups
        rate = settings["lr"] if spoilt is None else settings["lr"] * ~spoilt
        size = rate * self._correction
        for weights, state, fresh in self._active():
            grad = torch.stack([weight.grad for weight in weights])  # type: ignore[misc]
            if spoilt is not None:
                grad.masked_fill_(spoilt, 0)
            if fresh:
                _start(state, grad, fresh)
            if settings["taken"]:
                for weight, change in zip(weights, _direction(grad, state).unbind(), strict=True):
                    weight.addcmul_(change, size, value=-1)
                    if settings["weight_decay"]:
                        weight.mul_(1 - rate * settings["weight_decay"])

    def _active(self) -> Iterator[tuple[list[Tensor], State, list[int]]]:
        """For each stack: the weights with a gradient, their state to change, and which of them are new to it.

        A model that trains in stages gives only some of its weights a gradient.
        """
        for stack in self._stacks:
            if not (rows := tuple(row for row, weight in enumerate(stack) if weight.grad is not None)):
                continue
            if not (kept := self.state[stack[0]]):
                kept |= {"started": [], "tensors": _blank(len(stack), stack[0][None])}
            if rows not in self._places:
                self._places[rows] = torch.tensor(rows, device=stack[0].device)
            whole, places = kept["tensors"], self._places[rows]
            state = whole if len(rows) == len(stack) else {name: part[places] for name, part in whole.items()}
            fresh = [place for place, row in enumerate(rows) if row not in kept["started"]]
            kept["started"] += [rows[place] for place in fresh]
            yield [stack[row] for row in rows], state, fresh
            for name in whole if state is not whole else ():
                whole[name].index_copy_(0, places, state[name])

    @torch.no_grad()
    def count(self) -> None:
        (settings,) = self.param_groups
        if settings["taken"] and settings["taken"] % REFRESH == 0:
            for weights, state, _ in self._active():
                _refresh(state, torch.Size([len(weights), *weights[0].shape]))
        settings["taken"] += 1
        self._correct()

    def _correct(self) -> None:
        if step := self.param_groups[0]["taken"]:
            self._correction.fill_((1 - BETAS[1] ** step) ** 0.5 / (1 - BETAS[0] ** step))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._correct()


def _axes(shape: torch.Size) -> Iterator[tuple[int, int]]:
    """The axes of a stack that are turned, and their lengths."""
    return ((axis, size) for axis, size in enumerate(shape[1:], 1) if 1 < size <= LONGEST_AXIS)


def _first(shape: torch.Size) -> int:
    """The first axis that is turned. In the turned layout, the axes before it come last."""
    return next(_axes(shape), (len(shape),))[0]


def _blank(count: int, grad: Tensor) -> State:
    state = {name: grad.new_zeros(count, grad[0].numel()) for name in ("mean", "square")}
    for axis, size in _axes(grad.shape):
        state |= {f"{name}{axis}": grad.new_zeros(count, size, size) for name in ("gram", "basis")}
    return state


def _start(state: State, grad: Tensor, rows: list[int]) -> None:
    for axis, size in _axes(grad.shape):
        lines = grad[rows].movedim(axis, 1).reshape(len(rows), size, -1)
        state[f"gram{axis}"][rows] = gram = (1 - BETAS[1]) * lines @ lines.mT
        # In double precision and on finite numbers the decomposition cannot fail.
        state[f"basis{axis}"][rows] = torch.linalg.eigh(gram.nan_to_num().cpu().double())[1].flip(-1).to(gram)


def _turned(stack: Tensor, state: State, record: bool = False) -> Tensor:
    """The stack in the eigenbases, a row a weight. With `record`, it also enters the Gram matrices.

    Each product moves the last axis to the front, so that the next is last and nothing needs a copy. Turning one axis
    leaves the Gram matrices of the others as they are.
    """
    shape = stack.shape
    for axis in reversed(range(_first(shape), len(shape))):
        lines = stack.reshape(shape[0], -1, shape[axis])
        if (basis := state.get(f"basis{axis}")) is None:
            stack = lines.mT
            continue
        if record:
            state[f"gram{axis}"].baddbmm_(lines.mT, lines, beta=BETAS[1], alpha=1 - BETAS[1])
        stack = torch.bmm(basis.mT, lines.mT)
    return stack.reshape(shape[0], -1)


def _turned_back(rows: Tensor, state: State, shape: torch.Size) -> Tensor:
    for axis in range(_first(shape), len(shape)):
        lines, basis = rows.reshape(shape[0], shape[axis], -1), state.get(f"basis{axis}")
        rows = lines.mT if basis is None else torch.bmm(lines.mT, basis.mT)
    return rows.reshape(shape)


def _direction(grad: Tensor, state: State) -> Tensor:
    turned = _turned(grad, state, record=True)
    state["mean"].lerp_(turned, 1 - BETAS[0])
    state["square"].lerp_(turned.square_(), 1 - BETAS[1])
    return _turned_back(state["mean"] / state["square"].sqrt().add_(EPSILON), state, grad.shape)


def _refresh(state: State, shape: torch.Size) -> None:
    """One round of power iteration. The directions are sorted by their eigenvalues, and their squares follow them."""
    mean = _turned_back(state["mean"], state, shape)
    for axis, size in _axes(shape):
        basis = state[f"basis{axis}"]
        square = state["square"].view(shape[0], shape[_first(shape) : axis].numel(), size, -1)
        image = state[f"gram{axis}"] @ basis
        order = (basis * image).sum(1).argsort(descending=True)
        square.copy_(square.take_along_dim(order[:, None, :, None], 2))
        # A GPU takes small matrices one at a time, with many kernels each.
        basis.copy_(torch.linalg.qr(image.take_along_dim(order[:, None], 2).cpu())[0])
    state["mean"].copy_(_turned(mean, state))
