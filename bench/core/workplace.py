"""Where a job computes."""

from dataclasses import dataclass
from pathlib import Path

import torch

from bench.system.devices import pick_device


@dataclass(frozen=True)
class Workplace:
    cache: Path
    device_name: str = "auto"  # each worker resolves it for itself
    threads: int = 1

    @property
    def device(self) -> torch.device:
        return pick_device(self.device_name)
