"""This module chooses how many windows a card takes at once."""

# At 96 windows, a large Whisper's attention scores overflow the 32-bit index of CTranslate2's kernels.
MAX_BATCH_SIZE = 64
# More would add to the cost of a crash, and to the wait of a clip.
_LARGEST_CHOSEN = 32
_USABLE_SHARE = 0.8


def gpu_batch_size(wanted: int | None, free_bytes: int, window_bytes: float) -> int:
    """Return the wanted size within the bound or, if there is none, a size that should fit.

    If the estimate is too high, running out of memory halves it.
    """
    fitting = max(1, min(int(_USABLE_SHARE * free_bytes / window_bytes), _LARGEST_CHOSEN))
    return min(wanted or fitting, MAX_BATCH_SIZE)
