"""This is what the scripted engines of today and of release 0.1.0 share, so it imports nothing of either."""

import hashlib
import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path


class BatchRunner:
    """It takes the time of one inference batch after another, as a GPU does, and logs each to a file."""

    def __init__(self, batch_log):
        self._batch_log, self._unwritten, self._busy = batch_log, "", threading.Lock()

    def run(self, seconds, windows):
        with self._busy:
            self._log(started=time.time(), seconds=seconds, windows=windows, process=os.getpid())
            time.sleep(seconds)

    def _log(self, **batch):
        if self._batch_log:
            self._unwritten += json.dumps(batch) + "\n"
            with suppress(OSError):  # On a full disk the lines wait for the next batch.
                with Path(self._batch_log).open("a") as batch_log:
                    batch_log.write(self._unwritten)
                self._unwritten = ""


def words_of(window):
    """Return the fields of a word for each stretch of speech. Its text is a digest of the window's audio."""
    digest = hashlib.sha256(window.audio.tobytes()).digest()
    return [
        (f" W{hashlib.sha256(digest + bytes([number])).hexdigest()[:8]}.", [number], start, end, 0.9)
        for number, (start, end) in enumerate(window.speech_seconds)
    ]
