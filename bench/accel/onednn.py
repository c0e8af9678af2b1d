"""oneDNN's matrix product, which for float32 on x86 is up to five times as fast as the BLAS behind `torch.mm`.

torch ships it under a private name and without a gradient.
"""

import torch
from torch import Tensor

from bench.accel.autograd import allows_own_kernels
from bench.accel.probes import probe

# oneDNN's higher cost of a call is repaid past so many multiply-adds, or by a thin product with so large a matrix.
_WORTHWHILE, _LARGE = 1 << 20, 1 << 17


def suits(a: Tensor, b: Tensor, rows: int, inner: int, columns: int) -> bool:
    """Whether oneDNN can take a product of these tensors, and is the quicker way at this size."""
    return (
        not torch.compiler.is_compiling()  # asked first, since a comparison of sizes would fix those of a traced graph
        and (rows * inner * columns > _WORTHWHILE or max(rows * inner, rows * columns, inner * columns) >= _LARGE)
        and a.dtype == b.dtype == torch.float32
        and allows_own_kernels(a)
        and bool(torch.backends.mkldnn.enabled)
        and _works()
    )


def product(a: Tensor, b: Tensor, bias: Tensor | None, onto: Tensor | None) -> Tensor:
    """a @ b.T + bias + onto, without gradient."""
    if onto is None:
        return torch.ops.mkldnn._linear_pointwise.default(a, b, bias, "none", [], "")
    return torch.ops.mkldnn._linear_pointwise.binary(a, onto, b, bias, "add")


def outer(grad: Tensor, a: Tensor) -> Tensor:
    """grad.T @ a over many rows, which oneDNN offers as the weight gradient of a 1×1 convolution."""
    outputs, inputs = grad.shape[1], a.shape[1]
    image, grad_image = (part.contiguous()[None, None].permute(0, 3, 1, 2) for part in (a, grad))
    # Dilation means nothing to a 1×1 kernel, but keeps torch from handing the work back to its BLAS.
    geometry = (1, 1), (0, 0), (2, 2), False, (0, 0), 1
    kernel = a.new_empty(outputs, inputs, 1, 1)
    grads = torch.ops.aten.convolution_backward(grad_image, image, kernel, None, *geometry, (False, True, False))
    return grads[1].reshape(outputs, inputs)


@probe
def _works() -> bool:
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    # Small whole numbers, whose products are exact at any precision.
    a, b, onto = (torch.arange(192, dtype=torch.float32, device="cpu") % 7).view(3, 8, 8)
    return (
        torch.equal(product(a, b, b[0], None), a @ b.T + b[0])
        and torch.equal(product(a, b.T, None, onto), a @ b + onto)
        and torch.equal(outer(a, b), a.T @ b)
    )
