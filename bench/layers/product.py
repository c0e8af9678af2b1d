"""The matrix product that all layers are made of. Where oneDNN takes it, this file adds the gradient."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from bench.accel import onednn

_CONVOLUTION_COST = 4  # a call of `outer` needs so many times the rows of a product to be repaid
_WORTH_TRANSPOSING = 1 << 15  # entries of a matrix that repay two copies, to make one product of many


def product(a: Tensor, b: Tensor, bias: Tensor | None = None, onto: Tensor | None = None) -> Tensor:
    """a @ b.T + bias + onto, for matrices."""
    rows, inner = a.shape
    if inner == 1 and onto is None:
        return torch.addcmul(a.new_zeros(()) if bias is None else bias, a, b.T)
    if onednn.suits(a, b, rows, inner, b.shape[0]):
        return _Product.apply(a, b, bias, onto) if torch.is_grad_enabled() else onednn.product(a, b, bias, onto)
    out = nn.functional.linear(a, b, bias)
    return out if onto is None else out.add_(onto)


def outer(grad: Tensor, a: Tensor) -> Tensor:
    """grad.T @ a, for matrices of many rows."""
    (rows, outputs), inputs = grad.shape, a.shape[1]
    if outputs >= 8 and inputs > 1 and onednn.suits(a, grad, rows // _CONVOLUTION_COST, inputs, outputs):
        return onednn.outer(grad, a)
    return grad.T @ a


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, onto: Tensor | None) -> Tensor:
        ctx.save_for_backward(a, b)
        return onednn.product(a, b, bias, onto)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        a, b = ctx.saved_tensors
        for_a, for_b, for_bias, for_onto = ctx.needs_input_grad
        grad = grad.contiguous()
        grad_b = None
        if for_b:  # laid out like b, so that what produced b gets it without a copy
            grad_b = outer(grad, a) if b.is_contiguous() else product(a.T, grad.T).T
        grad_a = product(grad, b.T) if for_a else None
        return grad_a, grad_b, grad.sum(0) if for_bias else None, grad if for_onto else None


def along(matrix: Tensor, field: Tensor, axis: int) -> Tensor:
    """Apply a matrix (new, old) to one axis of a field, counted from the first."""
    shape = field.shape
    if axis == 0:
        return product(matrix, field.reshape(shape[0], -1).T).view(-1, *shape[1:])
    if matrix.numel() >= _WORTH_TRANSPOSING:
        return along(matrix, field.transpose(0, axis), 0).transpose(0, axis).contiguous()
    lines = math.prod(shape[:axis])
    rows = torch.bmm(matrix.expand(lines, -1, -1), field.reshape(lines, shape[axis], -1))
    return rows.view(*shape[:axis], -1, *shape[axis + 1 :])
