"""A setting of glibc's allocator. It lasts as long as the process, so only a process of our own may take it."""

import ctypes
import platform

from bench.accel.probes import enabled

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them
_LARGEST_BLOCKS = 1 << 28, 1 << 25  # to serve from the heap; glibc up to 2.34 accepts no more than the second


def keep_freed_memory() -> bool:
    """Stop glibc from returning each step's activations to the system, only to fault them in again.

    The command line and workers call this, and a library call never does. Returns whether it took effect.
    """
    if not enabled() or platform.libc_ver()[0] != "glibc":
        return False
    mallopt = ctypes.CDLL(None).mallopt
    # Setting either threshold stops glibc from adapting the other, so trimming alone would map every block anew.
    return any(mallopt(_MMAP_THRESHOLD, size) for size in _LARGEST_BLOCKS) and bool(mallopt(_TRIM_THRESHOLD, 1 << 30))
