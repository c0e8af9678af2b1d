"""The optimisers that a recipe can name."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from bench.training.recipe import Recipe

SOAP_BETAS = (0.8, 0.95)  # a short memory of the gradient did better than the usual 0.95 on validation data
SOAP_REFRESH = 20  # steps between new eigenbases
SOAP_LONGEST_AXIS = 256  # a weight's longer axes get no preconditioner, which would cost more than the step


def optimisers(weights: Sequence[Tensor], recipe: Recipe, capturable: bool) -> list[torch.optim.Optimizer]:
    """One or two optimisers that share the weights between them."""
    common: dict[str, Any] = {"lr": recipe.lr, "weight_decay": recipe.weight_decay}
    if recipe.optimizer != "soap":
        kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
        return [kind(weights, fused=not any(w.is_complex() for w in weights), capturable=capturable, **common)]
    from pytorch_optimizer import SOAP

    common |= {"betas": SOAP_BETAS, "eps": 1e-12}
    chosen: list[torch.optim.Optimizer] = []
    if matrices := [weight for weight in weights if weight.dim() > 1]:
        chosen.append(
            SOAP(matrices, precondition_frequency=SOAP_REFRESH, max_precondition_dim=SOAP_LONGEST_AXIS, **common)
        )
    # On a vector SOAP is AdamW, and torch takes all such steps in one kernel.
    if vectors := [weight for weight in weights if weight.dim() <= 1]:
        chosen.append(torch.optim.AdamW(vectors, fused=True, **common))
    return chosen


def as_real(weight: Tensor) -> Tensor:
    """A complex weight as pairs of reals in the same memory, since SOAP is defined for real weights only."""
    return torch.view_as_real(weight.detach()) if weight.is_complex() else weight
