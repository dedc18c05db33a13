"""This module serves a job's recording to a player, as it is or as a worker has converted or redacted it."""

import mimetypes
import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Header, Response
from fastapi.responses import StreamingResponse

from stenopool.errors import NotFound, OutOfRange
from stenopool.job import AudioFormat
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.storage.keys import peaks_key
from stenopool.storage.sources import RangeReader, range_reader
from stenopool.storage.wav import playback_wav, redacted_wav
from stenopool_api.auth.identity import PlaybackCallerDep
from stenopool_api.backend import Backend, BackendDep
from stenopool_api.error_responses import RESPONSES
from stenopool_api.routes.jobs import own_job

router = APIRouter(prefix="/jobs/{job_id}", tags=["jobs"], responses=RESPONSES)

_CHUNK_BYTES, _MOST_PEAKS = 2**20, 2**25
_BYTES = "application/octet-stream"
_ANY: dict[str, Any] = {"content": {"*/*": {}}}
_NOT_READY = {"description": "The audio is being converted or redacted. Ask again shortly."}


@router.get("/audio", response_class=Response, responses={200: _ANY, 206: _ANY, 202: _NOT_READY})
async def play(
    backend: BackendDep,
    caller: PlaybackCallerDep,
    job_id: str,
    format: AudioFormat = "original",
    wanted: Annotated[str, Header(alias="range")] = "",
) -> Response:
    """Get the recording, or a byte range. A redacted job gives only a WAV with its secrets silenced.

    A browser's player cannot send a header, so the cookie `stenopool_key` may hold the key.
    """
    await own_job(backend, caller, job_id)
    return await to_thread.run_sync(_play, backend, job_id, format == "wav", wanted)


@router.get("/peaks", response_class=Response, responses={200: {"content": {_BYTES: {}}}, 202: _NOT_READY})
async def read_peaks(backend: BackendDep, caller: PlaybackCallerDep, job_id: str) -> Response:
    """Get the waveform: 50 bytes for each second, each 255 times the square root of the loudest sample."""
    await own_job(backend, caller, job_id)
    return await to_thread.run_sync(_peaks, backend, job_id)


def _peaks(backend: Backend, job_id: str) -> Response:
    if (spans := backend.ledger.playback.recording(job_id).spans) is None:
        return _not_yet(backend, job_id)
    try:
        peaks = backend.storage.read(peaks_key(job_id, spans), 0, _MOST_PEAKS)
    except NotFound:
        return _not_yet(backend, job_id, peaks=True)
    return Response(peaks, headers={"Cache-Control": "no-store"}, media_type=_BYTES)


def _play(backend: Backend, job_id: str, as_wav: bool, wanted: str) -> Response:
    recording = backend.ledger.playback.recording(job_id)
    if isinstance(recording, RedactedRecording):
        if not recording.audio:
            return _not_yet(backend, job_id)
        wav = redacted_wav(backend.storage, job_id, recording.audio)
    elif not as_wav:
        fetch = range_reader(recording.source, job_id, backend.storage)
        return _range_response(fetch, recording.source.size or 0, wanted, _media_type(recording.name))
    elif recording.converted_bytes is None:
        return _not_yet(backend, job_id)
    else:
        wav = playback_wav(backend.storage, job_id, recording.converted_bytes)
    return _range_response(wav.read, wav.size, wanted, "audio/wav")


def _not_yet(backend: Backend, job_id: str, *, peaks: bool = False) -> Response:
    backend.ledger.playback.request(job_id, peaks=peaks)
    return Response(status_code=202, headers={"Retry-After": "1", "Cache-Control": "no-store"})


def _media_type(name: str) -> str:
    """Guess the media type from the name, but never give one that a browser would show as a page."""
    guess = mimetypes.guess_type(f"recording.{name.rpartition('.')[2]}")[0] or ""
    is_media = guess.startswith(("audio/", "video/")) and "mpegurl" not in guess
    return guess if is_media else _BYTES


def _range_response(fetch: RangeReader, size: int, wanted: str, media_type: str) -> Response:
    headers = {"Accept-Ranges": "bytes", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    span = _span(wanted, size)
    if span:
        headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    whole = span or range(size)
    headers["Content-Length"] = str(len(whole))
    chunks: Iterator[bytes] = (fetch(at, min(_CHUNK_BYTES, whole.stop - at)) for at in whole[::_CHUNK_BYTES])
    first = next(chunks, b"")  # Read before the status is sent, since the source may be gone.
    return StreamingResponse(chain([first], chunks), 206 if span else 200, headers, media_type)


def _span(header: str, size: int) -> range | None:
    """Parse a Range header. Unsupported forms, such as a list of ranges, are ignored, as HTTP allows."""
    match = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header.strip())
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if first:
        span = range(int(first), min(int(last or size) + 1, size))
    else:
        span = range(max(size - int(last), 0), size)
    if not span:
        raise OutOfRange("invalid_range", f"The recording has {size:,} bytes.")
    return span
