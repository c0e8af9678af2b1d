"""The quick form of a Fourier stack on a CPU: each layer is one operation, with its gradient written out.

Autograd would keep each activation's input and output, and add the two branches' gradients in a pass of its own.
Here only the input is kept, since an activation is quicker to repeat than to fetch from main memory.
"""

from collections.abc import Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from bench.accel.autograd import hooked
from bench.layers.basis import Basis
from bench.layers.pointwise import Pointwise
from bench.layers.product import outer, product
from bench.layers.spectral import SpectralConv, beside_turned, turned

Layer = tuple[Tensor, Tensor, Tensor | None, int]  # weight, bias, weights by mode, and the GELUs that come first
_WORTH_FOLDING = 1 << 18  # entries of a hidden field


def _ordinary(module: nn.Module, kind: type) -> bool:
    return type(module) is kind and not hooked(module)


def chain(lift: nn.Module, blocks: Iterable[tuple[Any, Any, int]], head: nn.Module) -> list[Layer]:
    """A stack as layers, from its (mixer, skip, GELUs) blocks. It is empty if any part is of another kind."""
    first, last = (end if _ordinary(end, nn.Sequential) else [end] for end in cast(tuple[Any, Any], (lift, head)))
    layers, gelus = list[Layer](), 0
    for mixer, part, after in (*((None, part, 0) for part in first), *blocks, *((None, part, 0) for part in last)):
        if _ordinary(part, nn.GELU) and part.approximate == "none" and mixer is None:
            gelus += 1
        elif _ordinary(part, Pointwise) and (bias := part.bias) is not None:
            if mixer is not None and not _ordinary(mixer, SpectralConv):
                return []
            layers.append((part.weight, bias, None if mixer is None else mixer.weight, gelus))
            gelus = after
        else:
            return []
    return [] if gelus else layers


def run(layers: list[Layer], conv: SpectralConv, field: Tensor) -> Tensor:
    """All spectral layers keep the modes of `conv`."""
    waves = conv.basis(field)
    (lift, offset, lift_modal, before), (weight, bias, modal, between) = layers[:2]
    lifted = field.numel() // field.shape[-1] * lift.shape[0]
    foldable = lift_modal is None and not between and all(conv.periodic) and lift.shape[1] < lift.shape[0]
    if foldable and modal is not None and lifted >= max(_WORTH_FOLDING, 2 * modal.numel()):
        # A linear lift and the first layer are one layer with a narrow input. The lift's offset is all in mode zero.
        halves = modal.view(len(modal), 2, -1, len(weight))
        bias = torch.addmv(bias, weight + halves[waves.mean, 0].T, offset)
        layers = [(weight @ lift, bias, (lift.T @ halves).flatten(1, 2), before), *layers[2:]]
    for layer in layers:
        field = _Layer.apply(field, *layer, waves) if torch.is_grad_enabled() else _forward(field, *layer, waves)[0]
    return field.clone() if field.requires_grad else field  # torch lets no one change a view that `_Layer` made


def _forward(
    field: Tensor, weight: Tensor, bias: Tensor, modal: Tensor | None, gelus: int, waves: Basis
) -> tuple[Tensor, Tensor | None]:
    """The layer's output, and the coefficients that `modal` multiplied."""
    for _ in range(gelus):
        field = gelu(field)
    *points, batch, channels = field.shape
    rows = product(field.view(-1, channels), weight, bias)
    if modal is None:
        return rows.view(*points, batch, -1), None
    block = beside_turned(waves.analyse(field))
    return waves.synthesise(torch.bmm(block, modal).view(modal.shape[0], 2, batch, -1), rows), block


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        out, block = _forward(*inputs)
        ctx.save_for_backward(*inputs[:4], block)
        ctx.rest = inputs[4:]
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (field, weight, bias, modal, block), (gelus, waves) = ctx.saved_tensors, ctx.rest
        if torch.is_grad_enabled():  # the gradient is itself to be differentiated, which autograd can do
            # Aliases stop it here. The field may itself come from these weights, and that path is the caller's.
            inputs: Any = [part if part is None else part.view_as(part) for part in (field, weight, bias, modal)]
            wanted = [tensor for tensor, needed in zip(inputs, ctx.needs_input_grad, strict=False) if needed]
            out = _forward(*inputs, *ctx.rest)[0]
            grads = iter(torch.autograd.grad(out, wanted, grad, create_graph=True))
            return tuple(next(grads) if needed else None for needed in ctx.needs_input_grad)
        stages = [field]
        for _ in range(gelus):
            stages.append(gelu(stages[-1]))
        rows = grad.reshape(-1, weight.shape[0])
        for_weight = outer(rows, stages.pop().view(-1, weight.shape[1]))
        for_field = product(rows, weight.T).view(field.shape) if ctx.needs_input_grad[0] else None
        if modal is None:
            for_bias, for_modal = rows.sum(0), None
        else:
            coefficients = waves.adjoint.analyse(grad)
            for_bias, pairs = coefficients[waves.mean][0].sum(0), coefficients.view(len(modal), -1, len(weight))
            for_modal = torch.bmm(block.mT, pairs)
            if for_field is not None:
                straight, across = torch.bmm(pairs, modal.mT).view(*coefficients.shape[:3], -1).chunk(2, -1)
                for_field = waves.adjoint.synthesise(straight - turned(across), for_field)
        while stages and for_field is not None:
            for_field = torch.ops.aten.gelu_backward.default(for_field, stages.pop())
        return for_field, for_weight, for_bias, for_modal, None, None
