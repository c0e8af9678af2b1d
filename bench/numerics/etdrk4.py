"""Fourth-order exponential time differencing (Cox and Matthews 2002)."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor


def phi(order: int, z: Tensor, radius: float = 0.5, terms: int = 14) -> Tensor:
    """φ_n(z) = Σ_j z^j / (j + n)!, so φ_1 = (e^z − 1) / z. The series serves where the quotient cancels."""
    small = z.abs() < radius
    near, far = torch.where(small, z, 0), torch.where(small, 1, z)
    series = torch.zeros_like(z)
    for power in reversed(range(terms)):
        series = series * near + 1 / math.factorial(power + order)
    quotient = far.exp()
    for power in range(order):
        quotient = (quotient - 1 / math.factorial(power)) / far
    return torch.where(small, series, quotient)


def trapezoid(z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The exponential trapezoidal rule for z = h · linear: the weights of û, and of h N at the start and at the end."""
    late = phi(2, z)
    return z.exp(), phi(1, z) - late, late


class ETDRK4:
    """Steps of size `h` of û_t = linear · û + gain · nonlinear(û), for complex û of precision `dtype`.

    `gain` is folded into the scheme's weights, so a dealiasing mask costs nothing. With `rough`, a
    `linear` in double precision gives weights that are good to single precision, in a third of the operations.
    """

    def __init__(
        self,
        linear: Tensor,
        nonlinear: Callable[[Tensor], Tensor],
        h: float,
        gain: Tensor,
        dtype: torch.dtype,
        rough: bool = False,
    ) -> None:
        phis = partial(phi, radius=0.01, terms=3) if rough else phi
        z, gain = torch.broadcast_tensors(h * linear, h * gain.to(linear.dtype))
        p1, p2, p3 = (phis(order, z) for order in (1, 2, 3))
        weights = [z.exp(), (z / 2).exp(), gain * phis(1, z / 2) / 2]
        weights += [gain * (p1 - 3 * p2 + 4 * p3), gain * (2 * p2 - 4 * p3), gain * (4 * p3 - p2)]
        # Real weights scale real and imaginary parts alike, which is much quicker than complex products.
        self._real = not z.is_complex()
        self._weights = [torch.stack([w, w], -1).to(dtype) if self._real else w.to(dtype.to_complex()) for w in weights]
        self._nonlinear = nonlinear

    def _term(self, state: Tensor) -> Tensor:
        if self._real:
            return torch.view_as_real(self._nonlinear(torch.view_as_complex(state)))
        return self._nonlinear(state)

    def advance(self, spectrum: Tensor, steps: int) -> Tensor:
        whole, half, midpoint, first, middle, last = self._weights
        u = torch.view_as_real(spectrum) if self._real else spectrum
        for _ in range(steps):
            n_u, drifted = self._term(u), half * u
            a = torch.addcmul(drifted, midpoint, n_u)
            n_a = self._term(a)
            n_b = self._term(torch.addcmul(drifted, midpoint, n_a))
            n_c = self._term((half * a).addcmul_(midpoint, torch.sub(n_u, n_b, alpha=2), value=-1))
            u = (whole * u).addcmul_(first, n_u).addcmul_(middle, n_a + n_b).addcmul_(last, n_c)
        return torch.view_as_complex(u) if self._real else u
