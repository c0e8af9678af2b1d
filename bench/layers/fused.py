"""The quick form of a Fourier stack on a CPU: each layer is one operation, with its gradient written out.

Autograd would keep each activation's input and output, and add the two branches' gradients in a pass of its own.
Here only the input is kept, since an activation is quicker to repeat than to fetch from main memory.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from bench.layers.basis import Basis
from bench.layers.pointwise import Pointwise
from bench.layers.product import outer, product
from bench.layers.spectral import SpectralConv, beside_turned, turned

Link = tuple[int, Pointwise, SpectralConv | None]  # so many GELUs, then a linear layer beside a spectral convolution
_WORTH_FOLDING = 1 << 18  # entries of a hidden field


def chain(
    lift: nn.Module, mixers: nn.ModuleList, skips: nn.ModuleList, repeats: list[int], head: nn.Module
) -> list[Link]:
    """A Fourier stack's parts as links; none if a part is not linear, a spectral convolution or GELU."""
    convs = [mixer for mixer in mixers if type(mixer) is SpectralConv]
    if not convs or len(convs) < len(mixers):
        return []
    middle = [part for skip, count in zip(skips, repeats, strict=True) for part in (skip, *[nn.GELU()] * count)]
    first, last = (list(end) if type(end) is nn.Sequential else [end] for end in (lift, head))
    beside, links, gelus = dict(zip(skips, convs, strict=True)), list[Link](), 0
    for part in (*first, *middle, *last):
        if type(part) is Pointwise and part.bias is not None:
            links.append((gelus, part, beside.get(part)))
            gelus = 0
        elif type(part) is nn.GELU and part.approximate == "none":
            gelus += 1
        else:
            return []
    return [] if gelus else links


def run(links: list[Link], field: Tensor) -> Tensor:
    conv = next(conv for _, _, conv in links if conv)
    waves = conv.basis(field)
    layers: list[tuple[Tensor, Tensor, Tensor | None, int]] = [
        (linear.weight, linear.bias, beside.weight if beside else None, gelus) for gelus, linear, beside in links
    ]
    (lift, offset, lift_modal, before), (weight, bias, modal, between) = layers[:2]
    lifted = field.numel() // field.shape[-1] * lift.shape[0]
    foldable = lift_modal is None and not between and all(conv.periodic) and lift.shape[1] < lift.shape[0]
    if foldable and modal is not None and lifted >= max(_WORTH_FOLDING, 2 * modal.numel()):
        # A linear lift and the first layer are one layer with a narrow input. The lift's offset is all in mode zero.
        halves = modal.view(len(modal), 2, -1, len(weight))
        bias = torch.addmv(bias, weight + halves[waves.mean, 0].T, offset)
        layers[:2] = [(weight @ lift, bias, (lift.T @ halves).flatten(1, 2), before)]
    for layer in layers:
        field = _Layer.apply(field, *layer, waves) if torch.is_grad_enabled() else _forward(field, *layer, waves)[0]
    return field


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
        ctx.gelus, ctx.waves = inputs[4:]
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        field, weight, bias, modal, block = ctx.saved_tensors
        if torch.is_grad_enabled():  # the gradient is itself to be differentiated, which autograd can do
            inputs = field, weight, bias, modal
            wanted = [tensor for tensor, needed in zip(inputs, ctx.needs_input_grad, strict=False) if needed]
            out = _forward(*inputs, ctx.gelus, ctx.waves)[0]
            grads = iter(torch.autograd.grad(out, wanted, grad, create_graph=True))
            return tuple(next(grads) if needed else None for needed in ctx.needs_input_grad)
        stages = [field]
        for _ in range(ctx.gelus):
            stages.append(gelu(stages[-1]))
        rows = grad.reshape(-1, weight.shape[0])
        for_weight = outer(rows, stages.pop().view(-1, weight.shape[1]))
        for_field = product(rows, weight.T).view(field.shape) if ctx.needs_input_grad[0] else None
        if modal is None:
            for_bias, for_modal = rows.sum(0), None
        else:
            coefficients = ctx.waves.adjoint.analyse(grad)
            for_bias, pairs = coefficients[ctx.waves.mean, 0].sum(0), coefficients.flatten(1, 2)
            for_modal = torch.bmm(block.mT, pairs)
            if for_field is not None:
                straight, across = torch.bmm(pairs, modal.mT).view(*coefficients.shape[:3], -1).chunk(2, -1)
                for_field = ctx.waves.adjoint.synthesise(straight - turned(across), for_field)
        while stages and for_field is not None:
            torch.ops.aten.gelu_backward.grad_input(for_field, stages.pop(), grad_input=for_field)
        return for_field, for_weight, for_bias, for_modal, None, None
