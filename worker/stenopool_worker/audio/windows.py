"""This module decides where to cut speech into windows."""

from itertools import pairwise

from stenopool.pipeline.block import ChannelCursor
from stenopool.pipeline.window import MAX_LENGTH, Span, Window, samples

# Less padding clips the edges of words.
PADDING = samples(0.4)
OVERLAP = samples(5)
# Over a longer silence Whisper loses its place, so a window ends there.
MAX_PAUSE = samples(5)
# With `multilingual`, a window ends at the first pause this long, once it is long enough for detection.
SHORT_WINDOW_PAUSE, SHORT_WINDOW_LENGTH = samples(0.5), samples(2)
# A second of pause at the cut is worth this many seconds of a fuller window.
_PAUSE_WORTH = 10
_LONGEST_USEFUL_PAUSE = samples(0.6)
# A window is settled only when the speech a little past its furthest end is known.
_LOOK_AHEAD = MAX_LENGTH + samples(2)


def cut_windows(
    speech: list[Span], cursor: ChannelCursor, known: int, *, last: bool, short_windows: bool = False
) -> tuple[list[Window], ChannelCursor]:
    """Return the next windows that audio after sample `known` cannot change, and the cursor after them."""
    windows: list[Window] = []
    while ahead := [(max(start, cursor.start), end) for start, end in speech if end > cursor.start]:
        start = max(cursor.start, ahead[0][0] - PADDING)
        if not last and start + _LOOK_AHEAD > known:
            return windows, ChannelCursor(start, cursor.previous_end)
        end, resume = _end(start, ahead, known, short_windows)
        inside = [(first - start, min(stop, end) - start) for first, stop in ahead if first < end]
        windows.append(Window(start, end, inside, overlap=max(cursor.previous_end - start, 0)))
        cursor = ChannelCursor(resume, end)
    # Speech may be just beginning at the edge of what is known.
    resume = known if last else max(cursor.start, known - 2 * PADDING)
    return windows, ChannelCursor(resume, cursor.previous_end)


def _end(start: int, speech: list[Span], known: int, short_windows: bool) -> tuple[int, int]:
    """Return where the window ends, and where the next may start."""
    limit, choices = start + MAX_LENGTH, []
    pauses = [following - stop for (_, stop), (following, _) in pairwise(speech)] + [MAX_PAUSE + 1]
    for (_, stop), pause in zip(speech, pauses, strict=True):
        end = min(stop + min(PADDING, pause // 2), known)
        if end > limit:
            break
        ends_short_window = pause >= SHORT_WINDOW_PAUSE and stop - start >= SHORT_WINDOW_LENGTH
        if pause > MAX_PAUSE or (short_windows and ends_short_window):
            return end, end
        choices.append((end + _PAUSE_WORTH * min(pause, _LONGEST_USEFUL_PAUSE), end))
    # A cut so early would leave the next window inside this one's overlap, or nearly empty.
    if choices and (best := max(choices)[1]) - start > OVERLAP:
        return best, best
    return limit, limit - OVERLAP
