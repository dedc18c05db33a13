"""This module writes the audit trail for every route, so that no route has to remember it.

A route that is not named here is recorded under its function's name. The entry of a change is written before
the change, and that of a read before the first byte of the reply.
"""

import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from anyio import to_thread
from fastapi import Request, Response

from stenopool.errors import StenopoolError, Unavailable
from stenopool.ledger.audit import FOLD_SECONDS, Act
from stenopool.tenant import Caller
from stenopool_api.auth.identity import CallerDep, PlaybackCallerDep, address_of
from stenopool_api.backend import Backend, BackendDep

# These routes give states, names and counts, but no word and no sound of a recording.
WITHOUT_CONTENT = {
    *(
        "list_jobs",
        "read_job",
        "list_failures",
        "list_attempts",
        "list_batches",
        "read_batch",
        "list_entries",
    ),
    *("list_watches", "read_watch", "list_speakers", "read_speaker", "list_webhooks", "read_webhook"),
    *("read_tenant", "read_backlog", "list_workers", "read_throughput", "list_models", "read_model"),
    *("read_usage", "list_audit_entries"),
}
# Clients call these again and again, so their entries are folded into one.
_POLLED = {
    **dict.fromkeys(["read_session", "stream_events", "list_segments", "list_revisions"], "transcript.read"),
    **dict.fromkeys(["play", "read_peaks"], "audio.read"),
    "read_insights": "transcript.read",
}
_ACTIONS = {
    **_POLLED,
    **dict.fromkeys(["submit_job", "transcribe", "translate", "detect_language"], "job.submit"),
    **dict.fromkeys(["read_transcript", "check_job"], "transcript.read"),
    **dict.fromkeys(["search", "count_recordings"], "transcript.search"),
    **dict.fromkeys(["download_report", "download_transcripts"], "batch.export"),
    "edit_transcript": "transcript.edit",
    "make_insights": "job.insights",
}
_ID = re.compile("[a-z]+_[0-9a-f]{30}")
_MOST_REMEMBERED = 10_000


class AuditTrail:
    def __init__(self) -> None:
        self._written_at: dict[Act, float] = {}

    async def of_request(
        self, backend: BackendDep, caller: CallerDep, request: Request, response: Response
    ) -> AsyncIterator[None]:
        if (name := request.scope["endpoint"].__name__) in WITHOUT_CONTENT:
            yield
        elif request.method in ("GET", "HEAD"):
            yield
            await self._record_read(backend, caller, request, name)
        else:
            entry_id = await to_thread.run_sync(_record_change, backend, caller, request, name)
            is_refused = False
            try:
                yield
            except StenopoolError as error:
                is_refused = error.status < 500
                raise
            finally:
                made = (
                    getattr(request.state, "job_id", None)
                    or response.headers.get("location", "").rpartition("/")[2]
                )
                with suppress(Unavailable):
                    if made:
                        await to_thread.run_sync(backend.ledger.audit.name_subject, entry_id, made)
                    elif is_refused:
                        await to_thread.run_sync(backend.ledger.audit.withdraw, entry_id)

    async def of_playback(
        self, backend: BackendDep, caller: PlaybackCallerDep, request: Request
    ) -> AsyncIterator[None]:
        yield
        await self._record_read(backend, caller, request, request.scope["endpoint"].__name__)

    async def _record_read(self, backend: Backend, caller: Caller, request: Request, name: str) -> None:
        act, folds, now = _act(caller, request, name), name in _POLLED, time.monotonic()
        if folds and now < self._written_at.get(act, -FOLD_SECONDS) + FOLD_SECONDS:
            return
        await to_thread.run_sync(
            partial(backend.ledger.audit.record, act, by_admin=not caller.scope, folds=folds)
        )
        if len(self._written_at) >= _MOST_REMEMBERED:
            self._written_at.clear()
        self._written_at[act] = now


def _record_change(backend: Backend, caller: Caller, request: Request, name: str) -> int:
    written: list[int | None] = []

    def write() -> None:
        written.append(backend.ledger.audit.record(_act(caller, request, name), by_admin=not caller.scope))

    # Deleting is how a full disk is mended, so it may use the reserve.
    backend.write_check.delete(write) if request.method == "DELETE" else write()
    return written[0] or 0


def _act(caller: Caller, request: Request, name: str) -> Act:
    verb, _, noun = name.partition("_")
    subject = next(filter(_ID.fullmatch, request.path_params.values()), None)
    action = _ACTIONS.get(name) or (f"{noun}.{verb}" if noun else verb)
    return Act(caller.actor, caller.tenant, action, subject, address_of(request) or None)
