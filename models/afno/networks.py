"""The networks that can serve as AFNO's encoder, decoder and vector field."""

from torch import Tensor, nn

from bench.core.problem import Problem
from bench.layers.convolution import LocalConv, projection
from bench.layers.fourier_stack import FourierStack, spectral_convs
from bench.layers.pointwise import Pointwise, mlp


class _Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.gelu(input + super().forward(input))


def network(kind: str, problem: Problem, inputs: int, outputs: int, width: int, modes: int, layers: int) -> nn.Module:
    def local(first: int, last: int) -> list[nn.Module]:
        return [LocalConv(first, width, problem.periodic), nn.GELU(), LocalConv(width, last, problem.periodic)]

    match kind:
        case "fourier":  # Eqs. 20 and 30; the two pointwise maps of Eq. 20 add up to one
            mixers = spectral_convs(problem, width, modes, layers)
            return FourierStack(Pointwise(inputs, width), mixers, Pointwise(width, outputs), width, activate_last=True)
        case "pointwise":
            return FourierStack(mlp(inputs, width, outputs), [], nn.Identity(), width)
        case "conv":
            return nn.Sequential(*local(inputs, outputs))
        case "resnet":
            blocks = [_Residual(*local(width, width)) for _ in range(layers)]
            return nn.Sequential(
                projection(inputs, width, problem.dims), *blocks, projection(width, outputs, problem.dims)
            )
    raise ValueError(kind)
