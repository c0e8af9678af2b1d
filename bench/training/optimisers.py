"""The optimisers that a recipe can name."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from bench.training.recipe import Recipe
from bench.training.soap import BETAS, EPSILON, SOAP


def optimisers(weights: Sequence[Tensor], recipe: Recipe, capturable: bool) -> list[torch.optim.Optimizer]:
    """One or two optimisers that share the weights between them."""
    common: dict[str, Any] = {"lr": recipe.lr, "weight_decay": recipe.weight_decay}
    if recipe.optimizer != "soap":
        kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
        return [kind(weights, fused=not any(w.is_complex() for w in weights), capturable=capturable, **common)]
    chosen: list[torch.optim.Optimizer] = []
    if matrices := [weight for weight in weights if weight.dim() > 1]:
        chosen.append(SOAP(matrices, **common))
    # On a vector SOAP is AdamW, and torch takes all such steps in one kernel.
    if vectors := [weight for weight in weights if weight.dim() <= 1]:
        chosen.append(torch.optim.AdamW(vectors, betas=BETAS, eps=EPSILON, fused=True, capturable=capturable, **common))
    return chosen


def step_unless(optimiser: torch.optim.Optimizer, spoilt: Tensor | None) -> None:
    """The choice is made on the device, so that the host need not wait for it."""
    if isinstance(optimiser, SOAP):
        optimiser.descend(spoilt)
        return
    if spoilt is not None:  # as torch's gradient scaler tells a fused optimiser
        optimiser.found_inf = spoilt.float()  # type: ignore[attr-defined]
    optimiser.step()


def as_real(weight: Tensor) -> Tensor:
    """A complex weight as pairs of reals in the same memory, since SOAP is defined for real weights only."""
    return torch.view_as_real(weight.detach()) if weight.is_complex() else weight
