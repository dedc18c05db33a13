"""This module reads a recording block by block, and holds only minutes of its audio at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stenopool.pipeline.block import ChannelCursor, Checkpoint
from stenopool.pipeline.window import Window, samples
from stenopool.segments import Notice
from stenopool_worker.audio.bleed import without_bleed
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.samples import Audio, to_pcm
from stenopool_worker.audio.speech import find_speech, has_sound, quiet_speech_gains, with_gains
from stenopool_worker.audio.windows import cut_windows

# The first block is short so that transcription starts soon, yet is enough to detect the language.
_FIRST_BLOCK = samples(100)
_BLOCK = samples(300)
# Speech detection starts afresh in each block, this far before the cursor.
_LEAD_IN = samples(2)

_detecting_threads = ThreadPoolExecutor(thread_name_prefix="speech")


@dataclass(frozen=True)
class DecodedBlock:
    windows: list[Window]
    pcm: list[bytes]
    checkpoint: Checkpoint
    last: bool
    warnings: list[Notice]  # These are all of the recording's warnings so far.
    expected_seconds: float


class BlockReader:
    """A block depends only on the file and the checkpoint, so any reader cuts the same windows."""

    def __init__(
        self, decoder: RecordingDecoder, detector: Path, *, separate: bool, short_windows: bool
    ) -> None:
        self.decoder, self._detector = decoder, detector
        self._separate, self._short_windows = separate, short_windows
        self._chunks = decoder.chunks()
        self._buffer: list[Audio] = []
        self._part_start = self._buffer_start = self._buffer_end = decoder.part.first

    def can_resume(self, checkpoint: Checkpoint) -> bool:
        return self._buffer_start <= self._first_needed(checkpoint)

    def next_block(
        self, checkpoint: Checkpoint, report_progress: Callable[[], None], reads_ahead: bool = False
    ) -> DecodedBlock:
        """Decode the block after the checkpoint and cut it into windows.

        `report_progress` is called as decoding moves on, which takes a while on the way to a late checkpoint.
        With `reads_ahead`, the next block is decoded into memory while another thread detects speech.
        """
        first = self._first_needed(checkpoint)
        wanted = checkpoint.decoded + _BLOCK if checkpoint.decoded else first + _FIRST_BLOCK
        audio = without_bleed(self._audio(first, wanted, report_progress))
        known = first + audio.shape[1]
        found: list[tuple[Window, bytes]] = []
        cursors = []
        finding = _detecting_threads.submit(lambda: [find_speech(own, self._detector) for own in audio])
        if reads_ahead and checkpoint.decoded and len(audio) == 1:  # The first block must come quickly.
            self._decode(first, known + _BLOCK, report_progress)
        for channel, cursor in enumerate(checkpoint.cursors or [ChannelCursor(first, first)] * len(audio)):
            speech = [(first + start, first + end) for start, end in finding.result()[channel]]
            windows, following = cut_windows(
                speech, cursor, known, last=known < wanted, short_windows=self._short_windows
            )
            cursors.append(following)
            for window in windows:
                own = audio[channel, window.start - first : window.end - first]
                gains = quiet_speech_gains(own, window.speech)
                placed = replace(window, channel=channel if self._separate else None, gains=gains)
                found.append((placed, to_pcm(with_gains(own, window.speech, gains))))
        found.sort(key=lambda entry: entry[0].start)
        is_audible = checkpoint.has_sound or any(map(has_sound, audio))
        of_file = self.decoder.tracks, is_audible, self.decoder.matches_browsers()
        reached = Checkpoint(checkpoint.windows + len(found), known, cursors, *of_file)
        self._drop_before(self._first_needed(reached))
        windows = _with_next_starts([window for window, _ in found], min(cursor.start for cursor in cursors))
        so_far = self.decoder.warnings, self.decoder.expected_seconds()
        return DecodedBlock(windows, [pcm for _, pcm in found], reached, known < wanted, *so_far)

    def left_out_speech(self, report_progress: Callable[[], None]) -> list[Notice]:
        return self.decoder.left_out_speech(report_progress)

    def close(self) -> None:
        self.decoder.close()
        self._buffer.clear()

    def _decode(self, first: int, stop: int, report_progress: Callable[[], None]) -> None:
        while self._buffer_end < stop and (chunk := next(self._chunks, None)) is not None:
            self._buffer.append(chunk)
            self._buffer_end += chunk.shape[1]
            self._drop_before(first)
            report_progress()

    def _audio(self, first: int, stop: int, report_progress: Callable[[], None]) -> Audio:
        self._decode(first, stop, report_progress)
        if not self._buffer:
            return np.zeros((1, 0), np.float32)
        return np.concatenate(self._buffer, axis=1)[:, first - self._buffer_start : stop - self._buffer_start]

    def _drop_before(self, sample: int) -> None:
        while self._buffer and self._buffer_start + self._buffer[0].shape[1] <= sample:
            self._buffer_start += self._buffer.pop(0).shape[1]

    def _first_needed(self, checkpoint: Checkpoint) -> int:
        earliest = min((cursor.start for cursor in checkpoint.cursors), default=0)
        return max(earliest - _LEAD_IN, self._part_start)


def _with_next_starts(windows: list[Window], next_block: int) -> list[Window]:
    following = [*(window.start for window in windows[1:]), next_block]
    return [
        replace(w, next_start=min(start, next_block)) for w, start in zip(windows, following, strict=False)
    ]
