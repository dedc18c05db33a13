"""This module estimates how many windows fit into a GPU's free memory."""

import ctypes
import sys

from stenopool_worker.engines.interface import EngineBroken

# More would add to the cost of a crash, and to the wait of a clip.
_LARGEST_BATCH = 32
_USABLE_SHARE = 0.8


def windows_that_fit(free_bytes: int, weights_bytes: int) -> int:
    """Estimate the size of an inference batch from a window's attention scores and five beams' caches.

    In float16 those come to about 70 MB for base and 530 MB for large-v3. If the estimate is too high,
    running out of memory halves it.
    """
    window_bytes = 64_000_000 + weights_bytes / 6
    return max(1, min(int(_USABLE_SHARE * free_bytes / window_bytes), _LARGEST_BATCH))


def free_gpu_bytes() -> int:
    """Ask the driver for the free memory. It numbers devices as CTranslate2 does, and nvidia-smi does not."""
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    status = (
        driver.cuInit(0)
        or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or driver.cuCtxSetCurrent(context)
        or driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    )
    if status:
        raise EngineBroken(f"CUDA error {status} on asking for free memory. Set STENOPOOL_BATCH_SIZE.")
    return free.value
