"""The size of each sample of a batch."""

import torch
from torch import Tensor


def norms(batch: Tensor) -> Tensor:
    """Euclidean, for real or complex samples, and shaped to broadcast against the batch."""
    return torch.linalg.vector_norm(batch, dim=tuple(range(1, batch.dim())), keepdim=True)
