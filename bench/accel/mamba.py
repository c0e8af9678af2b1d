"""mamba-ssm's Triton kernels for the selective scan, on CUDA."""

import os
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

# Left alone, the kernels multiply in TF32 and add up gradients in an order that changes from run to run.
_EXACT = {"TRITON_F32_DEFAULT": "ieee", "MAMBA_DETERMINISTIC": "1"}


class _Scan(torch.autograd.Function):
    """Holds the two settings while the kernels run, forwards and backwards, and no longer."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.inputs = [part.detach().requires_grad_() for part in inputs]
        with patch.dict(os.environ, _EXACT), torch.enable_grad():
            from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined

            ctx.out = mamba_chunk_scan_combined(*ctx.inputs, chunk_size=64)
        return ctx.out.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        with patch.dict(os.environ, _EXACT):
            return torch.autograd.grad(ctx.out, ctx.inputs, grad)


def scan(x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The scan of `bench.layers.scan`, with the same shapes."""
    return _Scan.apply(x, dt, a, b, c)


def agrees_with(plain: Callable[..., Tensor], device: str = "cuda") -> bool:
    """Whether the kernels give the values and gradients of `plain` in true float32, and the same bits twice."""
    generator, shapes = torch.Generator().manual_seed(0), [(2, 150, 4, 32), (2, 150, 4), (4,), *[(2, 150, 1, 16)] * 2]
    x, dt, a, b, c = (torch.rand(shape, generator=generator, device="cpu").to(device) for shape in shapes)
    inputs = [part.requires_grad_() for part in (x - 0.5, dt, -a, b - 0.5, c - 0.5)]

    def outcome(function: Callable[..., Tensor], dtype: torch.dtype) -> list[Tensor]:
        out = function(*(part.to(dtype) for part in inputs))
        return [out, *torch.autograd.grad(out.square().sum(), inputs)]

    runs = outcome(scan, torch.float32), outcome(scan, torch.float32), outcome(plain, torch.float64)
    return all(
        torch.equal(first, second) and (first - exact).norm() < 1e-4 * exact.norm()
        for first, second, exact in zip(*runs, strict=True)
    )
