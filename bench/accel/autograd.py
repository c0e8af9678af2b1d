"""Whether a kernel with a gradient of our own may stand in for torch's operations. Only private names can tell."""

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

from bench.accel.probes import enabled, probe


def _transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def hooked(module: nn.Module) -> bool:
    """Whether a hook expects the module to be called. Ask only where `allows_own_kernels`."""
    return bool(
        module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    )


@probe
def _readable() -> bool:
    module = nn.Identity()
    bare = not hooked(module)
    module.register_forward_hook(lambda *_: None)
    return bare and hooked(module) and isinstance(_transformed(), bool) and isinstance(forward_ad._current_level, int)


def watched(model: nn.Module) -> bool:
    """Whether a hook, a compiler, autocast on a GPU or torch.func has to see each of the model's calls."""
    if torch.compiler.is_compiling() or not _readable():
        return True
    return _transformed() or torch.is_autocast_enabled("cuda") or any(map(hooked, model.modules()))


def allows_own_kernels(tensor: Tensor) -> bool:
    """Our kernels are for CPUs, and know no compiler, exporter, autocast, torch.func or forward mode."""
    if torch.compiler.is_compiling() or not (tensor.is_cpu and enabled() and _readable()):
        return False
    return not (_transformed() or torch.is_autocast_enabled("cpu"))
