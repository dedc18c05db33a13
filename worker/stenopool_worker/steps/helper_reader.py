"""This module reads a recording's blocks in a helper process, so that several recordings decode at once.

Threads cannot do that. They pass Python's lock to each other at every packet, so six are slower than one.
A helper opens no source itself: it asks the worker for the bytes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import IO, Any, cast

from stenopool.errors import StenopoolError
from stenopool.pipeline.block import Checkpoint
from stenopool.segments import Notice
from stenopool.storage.sources import RangeReader
from stenopool_worker.audio.blocks import BlockReader, DecodedBlock


class HelperEnded(Exception):
    """A helper has crashed or was killed. The step is tried again, and the worker goes on."""


class HelperReader:
    """A helper reader does what a block reader does. It has a process to itself until it is closed."""

    def __init__(self, open_reader: Callable[[RangeReader], BlockReader], fetch: RangeReader) -> None:
        self._fetch, self._helper = fetch, _idle_helper()
        self._call("open", open_reader)

    def can_resume(self, checkpoint: Checkpoint) -> bool:
        with suppress(HelperEnded):
            return bool(self._call("can_resume", checkpoint))
        return False

    def next_block(
        self, checkpoint: Checkpoint, report_progress: Callable[[], None], reads_ahead: bool = False
    ) -> DecodedBlock:
        arguments = checkpoint, _report_progress, reads_ahead
        return cast(DecodedBlock, self._call("next_block", *arguments, report_progress=report_progress))

    def left_out_speech(self, report_progress: Callable[[], None]) -> list[Notice]:
        return list(self._call("left_out_speech", _report_progress, report_progress=report_progress))

    def close(self) -> None:
        with suppress(HelperEnded):
            self._call("close")
            _idle.append(self._helper)
        del self._helper  # It may now serve another reader.

    def _call(self, *call: object, report_progress: Callable[[], None] = lambda: None) -> Any:
        try:
            self._helper.send(call)
            while (message := self._helper.receive())[0] not in ("result", "error"):
                self._helper.send(self._fetch(*message[1:])) if message[0] == "read" else report_progress()
        except BaseException:
            self._helper.end()  # It is in the middle of a call.
            raise
        if message[0] == "error":
            self._helper.end()
            raise message[1](*message[2:])
        return message[1]


class _Helper:
    def __init__(self) -> None:
        # The helper has its own session, so that Ctrl-C reaches only the worker.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as helper; helper.serve({os.getpid()})"],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.end = weakref.finalize(self, _kill, self.process)
        self.end.atexit = False  # A helper ends by itself when the worker has gone.

    def send(self, message: object) -> None:
        try:
            _send(cast(IO[bytes], self.process.stdin), message)
        except (OSError, ValueError):
            raise self._ended() from None

    def receive(self) -> Any:
        try:
            return pickle.load(cast(IO[bytes], self.process.stdout))
        except (EOFError, pickle.UnpicklingError):
            raise self._ended() from None

    def _ended(self) -> HelperEnded:
        self.end()
        return HelperEnded(f"The process that decoded the audio ended with status {self.process.returncode}.")


_idle: list[_Helper] = []


def end_idle_helpers() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().end()


def _idle_helper() -> _Helper:
    with suppress(IndexError):
        while True:
            if (helper := _idle.pop()).process.poll() is None:
                return helper
    return _Helper()


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


@cache
def _pipe_to_worker() -> IO[bytes]:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the messages.
    return pipe


def _report_progress() -> None:
    _send(_pipe_to_worker(), ("progress",))


def _read(position: int, size: int) -> bytes:
    _send(_pipe_to_worker(), ("read", position, size))
    return cast(bytes, pickle.load(sys.stdin.buffer))


def serve(worker_pid: int) -> None:
    """Answer the worker's calls until it has gone."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A worker that is stopping still finishes its steps.
    threading.Thread(target=_end_with, args=(worker_pid,), daemon=True).start()
    pipe = _pipe_to_worker()
    with suppress(EOFError, BrokenPipeError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            try:
                if name == "open":
                    reader, result = arguments[0](_read), None
                else:
                    result = getattr(reader, name)(*arguments)
            except Exception as error:
                _send(pipe, ("error", *_kind_and_arguments(error)))
            else:
                _send(pipe, ("result", result))
    os._exit(0)


def _kind_and_arguments(error: Exception) -> tuple[object, ...]:
    """Describe an error, since few can be pickled. Its kind decides whether the step is tried again."""
    if isinstance(error, StenopoolError):
        return type(error), error.code, error.message, error.param
    place = extract_tb(error.__traceback__)[-1]
    built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return built_in, f"{error}, in {Path(place.filename).name}:{place.lineno}"


def _end_with(worker_pid: int) -> None:
    """End even in the middle of a decoder that hangs."""
    while os.getppid() == worker_pid:
        time.sleep(1)
    os._exit(0)
