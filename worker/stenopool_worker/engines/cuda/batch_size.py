"""This module chooses how many windows a GPU takes at once."""

# At 96 windows, a large Whisper's attention scores overflow the 32-bit index of CTranslate2's kernels.
MAX_BATCH_SIZE = 64
# A larger batch would lose more work in a crash, and keep a short recording waiting longer.
_LARGEST_CHOSEN = 32
_USABLE_SHARE = 0.8
_RESERVED_BYTES = 1e9  # The libraries' handles and the language detector take their memory later.


def gpu_batch_size(wanted: int | None, free_bytes: int, window_bytes: float) -> int:
    """Return the wanted size, or else a size that should fit, and never more than `MAX_BATCH_SIZE`.

    If the estimate is too high, the worker halves the size when it runs out of memory.
    """
    usable = _USABLE_SHARE * free_bytes - _RESERVED_BYTES
    fitting = max(1, min(int(usable / window_bytes), _LARGEST_CHOSEN))
    return min(wanted or fitting, MAX_BATCH_SIZE)
