"""Settings of the whole process, which a command may change and a library may not."""

import gc
import os
import sys
from contextlib import suppress

# glibc's names for mallopt.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def tune() -> None:
    # Our matrices are small: BLAS threads would only fight the worker processes for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of short-lived objects with no cycles, among millions that stay.
    gc.set_threshold(100_000)
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(M_ARENA_MAX, 1)  # or each thread keeps a heap, at its largest
            # Or each batch's arrays go back to the kernel, and are faulted in again.
            mallopt(M_MMAP_THRESHOLD, 32 << 20)
            mallopt(M_TRIM_THRESHOLD, 64 << 20)
