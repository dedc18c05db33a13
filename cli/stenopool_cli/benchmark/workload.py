"""This module cuts recordings into windows once, so that every trial can transcribe the same ones."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from math import ceil
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.window import SAMPLE_RATE, Span
from stenopool.storage.sources import SourceReader, file_source, read_file
from stenopool_worker.audio.blocks import BlockReader, DecodedBlock
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.audio.speech import find_speech
from stenopool_worker.audio.tracks import choose_tracks
from stenopool_worker.engines.interface import Engine, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.speech_detector import fetch_speech_detector
from stenopool_worker.recognition.recognizer import recognize

_MAX_WINDOWS = 64
_MAX_HOURS = 48


@dataclass(frozen=True)
class StoredWindow:
    pcm: bytes
    speech: list[Span]


@dataclass(frozen=True)
class Workload:
    windows: list[StoredWindow]
    prepare_speed: float  # Seconds of audio that one core decodes and searches for speech in a second.


def prepare_workload(files: Sequence[Path], model_cache: Path, max_windows: int = _MAX_WINDOWS) -> Workload:
    """Take windows from the start of each recording, one from each in turn."""
    detector = fetch_speech_detector(model_cache)
    find_speech(from_pcm(b"\1\0"), detector)  # This call loads the detector, which must not be timed.
    started, wanted = time.perf_counter(), ceil(max_windows / len(files))
    of_files = [list(_first_blocks(file, wanted, detector)) for file in files[:max_windows]]
    seconds = sum(blocks[-1].checkpoint.decoded for blocks in of_files) / SAMPLE_RATE
    speed = seconds / (time.perf_counter() - started)
    each = ([window for block in blocks for window in _stored(block)] for blocks in of_files)
    if not (windows := list(filter(None, chain.from_iterable(zip_longest(*each))))):
        raise StenopoolError("no_recordings", "There is no speech in these recordings.")
    return Workload(windows[:max_windows], speed)


def transcribe_windows(engine: Engine, windows: Sequence[StoredWindow]) -> tuple[str, str]:
    """Return the windows' language and their text, with no ledger."""
    audio = [WindowAudio(from_pcm(window.pcm), window.speech) for window in windows]
    language = engine.detect_language(audio)
    results = recognize(engine, [TranscriptionRequest(each, JobOptions(), language) for each in audio])
    words = (word for result in results for phrase in result.phrases for word in phrase.words)
    return language, "".join(word.text for word in words).strip()


def _stored(block: DecodedBlock) -> list[StoredWindow]:
    return [StoredWindow(pcm, window.speech) for window, pcm in zip(block.windows, block.pcm, strict=True)]


def _first_blocks(path: Path, windows: int, detector: Path) -> Iterator[DecodedBlock]:
    try:
        source = file_source(path)
        size = source.size or 0
        file = MediaFile(SourceReader(partial(read_file, source), size), size, path.suffix)
        with open_container(ByteRange(file)) as container:
            tracks = choose_tracks(container, None, None)
        with closing(RecordingDecoder(file, tracks, mix=True, max_hours=_MAX_HOURS)) as decoder:
            reader = BlockReader(decoder, detector, separate=False, short_windows=False)
            checkpoint = Checkpoint()
            while checkpoint.windows < windows:
                yield (block := reader.next_block(checkpoint, lambda: None))
                if block.last:
                    return
                checkpoint = block.checkpoint
    except StenopoolError as error:
        raise StenopoolError(error.code, f"{path}: {error.message}") from None
