"""This module gives a run a folder for its ledger and storage, which is kept until the run ends."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from stenopool.errors import StenopoolError
from stenopool.network.addresses import is_web_url
from stenopool.options import JobOptions
from stenopool.settings import read_settings
from stenopool.storage.sources import Source, file_source, pin_version
from stenopool.storage.spool import download_chunks, read_chunks, spool
from stenopool_cli.transcribe.inputs import STANDARD_INPUT, Input

_ABANDONED_AFTER_DAYS = 30
_REDACTS = "redacts"  # A folder with this file holds raw words, which are kept for less time.


def folder_of(home: Path, sources: Sequence[str], options: JobOptions, *more: object) -> Path:
    # A pipe's content is new each time, so a run that reads one never shares its folder with another.
    places = sorted(
        os.urandom(8).hex() if is_pipe(s) else s if "://" in s else str(Path(s).resolve()) for s in sources
    )
    return home.expanduser() / "runs" / options.fingerprint(places, *more)[:24]


@contextmanager
def run_folder(home: Path, sources: Sequence[str], options: JobOptions, *more: object) -> Iterator[Path]:
    """Yield the folder of this command's run, and remove it if the block ends without an error."""
    folder = folder_of(home, sources, options, *more)
    (runs := folder.parent).mkdir(parents=True, exist_ok=True, mode=0o700)
    for other in runs.iterdir():
        with suppress(Timeout, FileNotFoundError):
            if other != folder and _is_abandoned(other):
                with FileLock(other / "lock", timeout=0):
                    shutil.rmtree(other, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    if options.redacts:
        (folder / _REDACTS).touch()
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise StenopoolError("already_running", "The same command is already running.") from None
    with lock:
        try:
            yield folder
        except BaseException:
            if any(map(is_pipe, sources)) or {file.name for file in folder.iterdir()} <= {"lock", _REDACTS}:
                shutil.rmtree(folder, ignore_errors=True)
            raise
    shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    days = read_settings().raw_retention_days if (folder / _REDACTS).exists() else _ABANDONED_AFTER_DAYS
    return time.time() - folder.stat().st_mtime > timedelta(days=days).total_seconds()


def source_of(entry: Input, folder: Path, max_bytes: int) -> tuple[Source, str]:
    """Return the recording's source, and a key that stays the same as long as the recording does."""
    if entry.is_stream or is_pipe(entry.location):
        copy = spool(_chunks(entry.location, max_bytes), folder, max_bytes)
        return file_source(copy), copy.name
    is_object = entry.location.startswith("s3://")
    source = pin_version(Source(entry.location)) if is_object else file_source(Path(entry.location))
    return source, f"{source.url} {source.version}"


def is_pipe(location: str) -> bool:
    with suppress(OSError):  # The error is reported when the file is read.
        return location == STANDARD_INPUT or Path(location).is_fifo()
    return False


def _chunks(location: str, max_bytes: int) -> Iterator[bytes]:
    if is_web_url(location):
        yield from download_chunks(location, max_bytes)
        return
    with sys.stdin.buffer if location == STANDARD_INPUT else Path(location).open("rb") as pipe:
        yield from read_chunks(pipe)
