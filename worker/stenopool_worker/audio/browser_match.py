"""This module decides whether a browser can play the original file in sync with the transcript's times."""

from av import AudioStream
from av.container import InputContainer

from stenopool_worker.audio.timeline import Timeline

# Every browser decodes these codecs and seeks in them exactly. Matroska may lack a seek index.
_CODECS = {
    "flac": {"flac"},
    "mov": {"aac"},
    "mp3": {"mp3"},
    "ogg": {"opus", "vorbis"},
    "wav": {"pcm_alaw", "pcm_f32le", "pcm_mulaw", "pcm_s16le", "pcm_s24le", "pcm_u8"},
}
_LONGEST_CODEC_DELAY_SECONDS = 0.15
_LENGTH_TOLERANCE_SECONDS = 0.25


class BrowserMatch:
    def __init__(self, container: InputContainer, track: AudioStream) -> None:
        self._format = container.format.name.partition(",")[0]
        self._packet_sizes: set[int] = set()
        self._has_skipped = False
        self._is_usual = (
            track.codec_context.codec.canonical_name in _CODECS.get(self._format, ())
            and len(container.streams.audio) == 1
            and track.codec_context.channels <= 2
            # Only a Xing header gives an MP3 a start, and a browser then seeks by that header's coarse table.
            and not (self._format == "mp3" and container.start_time)
        )

    def add_packet(self, size: int) -> None:
        if self._format == "mp3":
            self._packet_sizes.add(size)

    def note_seek(self) -> None:
        self._has_skipped = True

    def holds(self, timeline: Timeline, declared_seconds: float) -> bool:
        """Say whether a browser's times match ours, for the audio that has been decoded so far."""
        # A browser computes an MP3's byte offset from the time, which is right only at a constant bit rate.
        sizes = self._packet_sizes
        is_even = not sizes or (max(sizes) - min(sizes) <= 1 and not self._has_skipped)
        return (
            self._is_usual
            and is_even
            and not (timeline.warnings or timeline.has_jumped)
            and abs(timeline.origin) < _LONGEST_CODEC_DELAY_SECONDS
            and timeline.seconds < declared_seconds + _LENGTH_TOLERANCE_SECONDS
        )
