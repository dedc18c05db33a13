"""This module reads a window's audio from storage, and deletes the blocks that no step needs any more."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stenopool.errors import Unavailable
from stenopool.pipeline.window import BYTES_PER_SAMPLE, Window
from stenopool.storage import Storage
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.engines.interface import WindowAudio

storage_threads = ThreadPoolExecutor(16, "storage")


def read_audio(storage: Storage, window: Window) -> WindowAudio:
    pcm = storage.read(window.block, window.offset, window.length * BYTES_PER_SAMPLE)
    return WindowAudio(from_pcm(pcm), window.speech)


def delete_blocks(storage: Storage, keys: Iterable[str]) -> None:
    for key in keys:
        storage_threads.submit(_delete_block, storage, key)


def _delete_block(storage: Storage, key: str) -> None:
    with suppress(Unavailable):  # The clean step removes whatever is left.
        storage.delete(key)
