"""The matrix product that all layers are made of.

For float32 on x86, oneDNN's kernel is up to five times as fast as the BLAS behind `torch.mm`. torch ships it
without a gradient, which this file adds.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
# oneDNN's higher cost of a call is repaid past so many multiply-adds, or by a thin product with so large a matrix.
_WORTHWHILE, _LARGE = 1 << 20, 1 << 17
_CONVOLUTION_COST = 4  # a call of `outer` needs so many times the rows of a product to be repaid
_WORTH_TRANSPOSING = 1 << 15  # entries of a matrix that repay two copies, to make one product of many


def product(a: Tensor, b: Tensor, bias: Tensor | None = None, onto: Tensor | None = None) -> Tensor:
    """a @ b.T + bias + onto, for matrices."""
    rows, inner = a.shape
    if inner == 1 and onto is None:
        return torch.addcmul(a.new_zeros(()) if bias is None else bias, a, b.T)
    if _suits_onednn(a, b, rows, inner, b.shape[0]):
        return _Product.apply(a, b, bias, onto) if torch.is_grad_enabled() else _onednn(a, b, bias, onto)
    out = nn.functional.linear(a, b, bias)
    return out if onto is None else out.add_(onto)


def allows_own_kernels(tensor: Tensor) -> bool:
    """The kernels with gradients of our own are for CPUs, and know no autocast, torch.func or forward mode."""
    transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    return tensor.is_cpu and not (transformed or torch.is_autocast_enabled("cpu"))


def _suits_onednn(a: Tensor, b: Tensor, rows: int, inner: int, columns: int) -> bool:
    return (
        (rows * inner * columns > _WORTHWHILE or max(rows * inner, rows * columns, inner * columns) >= _LARGE)
        and _HAS_ONEDNN
        and allows_own_kernels(a)
        and a.dtype == b.dtype == torch.float32
        and bool(torch.backends.mkldnn.enabled)
    )


def _onednn(a: Tensor, b: Tensor, bias: Tensor | None, onto: Tensor | None) -> Tensor:
    if onto is None:
        return torch.ops.mkldnn._linear_pointwise.default(a, b, bias, "none", [], "")
    return torch.ops.mkldnn._linear_pointwise.binary(a, onto, b, bias, "add")


def outer(grad: Tensor, a: Tensor) -> Tensor:
    """grad.T @ a over many rows, which oneDNN offers as the weight gradient of a 1×1 convolution."""
    (rows, outputs), inputs = grad.shape, a.shape[1]
    if outputs < 8 or inputs == 1 or not _suits_onednn(a, grad, rows // _CONVOLUTION_COST, inputs, outputs):
        return grad.T @ a
    image, grad_image = (part.contiguous()[None, None].permute(0, 3, 1, 2) for part in (a, grad))
    # Dilation means nothing to a 1×1 kernel, but keeps torch from handing the work back to its BLAS.
    geometry = (1, 1), (0, 0), (2, 2), False, (0, 0), 1
    kernel = a.new_empty(outputs, inputs, 1, 1)
    grads = torch.ops.aten.convolution_backward(grad_image, image, kernel, None, *geometry, (False, True, False))
    return grads[1].reshape(outputs, inputs)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, onto: Tensor | None) -> Tensor:
        ctx.save_for_backward(a, b)
        return _onednn(a, b, bias, onto)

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
    """Apply a matrix to the first or the second axis of a field."""
    shape = field.shape
    if axis == 0:
        return product(matrix, field.reshape(shape[0], -1).T).view(-1, *shape[1:])
    if matrix.numel() >= _WORTH_TRANSPOSING:
        return along(matrix, field.transpose(0, 1), 0).transpose(0, 1).contiguous()
    rows = torch.bmm(matrix.expand(shape[0], -1, -1), field.reshape(shape[0], shape[1], -1))
    return rows.view(shape[0], -1, *shape[2:])
