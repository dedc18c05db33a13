"""This package is the client of a Stenopool server. Calls are idempotent, and retried through an outage."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from math import inf
from typing import Any, BinaryIO, Literal, Self, overload

from stenopool.audit import AuditEntry, AuditList, DailyUsage, UsageList
from stenopool.batch import Batch
from stenopool.client.batches import Batches
from stenopool.client.connection import Connection, error_of, read
from stenopool.client.requests import as_fields, as_form, idempotency_header, path_of, rewindable
from stenopool.client.speakers import Speakers
from stenopool.client.watches import Watches
from stenopool.edits import Edit, EditRequest, NewRevision, Revision, RevisionList, as_logged
from stenopool.errors import Conflict, printable
from stenopool.events import PAYLOADS, Event
from stenopool.formats import FormatName, TextFormatName
from stenopool.formats.cue_rules import Violation, ViolationList
from stenopool.job import MAX_IDS, Attempt, AttemptList, Job, JobFailed, JobList, JobState, Progress, Session
from stenopool.options import JobOptions
from stenopool.parsing.fields import parsed
from stenopool.search import Counts, Hit, HitList, as_filter_text
from stenopool.tenant import Tenant
from stenopool.transcript import Segment, Transcript
from stenopool.webhook import Webhook, WebhookList, WebhookState

DEFAULT_SERVER = "http://127.0.0.1:8000"
_POLL_SECONDS = 0.5

Recording = str | os.PathLike[str] | BinaryIO


class Client:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 60,
        retry_seconds: float = 60,
    ) -> None:
        """`timeout` limits each wait for the server, and `retry_seconds` the retries through one outage."""
        self._connection = Connection(
            url or os.environ.get("STENOPOOL_SERVER") or DEFAULT_SERVER,
            api_key or os.environ.get("STENOPOOL_API_KEY"),
            timeout,
            retry_seconds,
        )
        self.batches, self.speakers = Batches(self._connection), Speakers(self._connection)
        self.watches = Watches(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def submit(
        self,
        recording: Recording,
        options: JobOptions | None = None,
        *,
        name: str | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Job:
        """Upload a path or an open file, or name a source such as s3://bucket/key. `fields` are options."""
        given, headers = as_fields(options, fields), idempotency_header(idempotency_key)
        send = partial(self._connection.fetch, Job, "POST", "jobs", headers=headers)
        if isinstance(recording, str) and "://" in recording:
            return send(json=given | {"source": recording})
        with rewindable(recording) as (file, own_name):
            return send(data=as_form(given), files={"file": (printable(name or own_name), file)})

    def wait(
        self,
        job: Job | str,
        *,
        on_progress: Callable[[Progress], object] | None = None,
        on_segment: Callable[[Segment], object] | None = None,
        timeout: float | None = None,
    ) -> Job:
        """Return the job once it has succeeded, or raise JobFailed. A timeout does not cancel the job."""
        for event in self.events(job, timeout=timeout):
            if on_progress and isinstance(event.data, Progress):
                on_progress(event.data)
            elif on_segment and isinstance(event.data, Segment):
                on_segment(event.data)
        return self._succeeded(job)

    def segments(self, job: Job | str, *, after: int = 0) -> Iterator[Segment]:
        """Yield each segment once, as it is published. Then raise JobFailed unless the job succeeded."""
        yield from (event.data for event in self.events(job, after=after) if isinstance(event.data, Segment))
        self._succeeded(job)

    def events(self, job: Job | str, *, after: int = 0, timeout: float | None = None) -> Iterator[Event]:
        """Yield each event once, up to the one named `done`."""
        deadline = inf if timeout is None else time.monotonic() + timeout
        for event in self._connection.events(_path(job, "/events"), {"after": after}, deadline):
            if shape := PAYLOADS.get(event.event):
                yield Event(event.id, event.event, read(shape, event.data))
            if event.event == "done":
                return
        raise TimeoutError(f"The job has not ended after {timeout} s.")

    @overload
    def transcript(
        self, job: Job | str, *, partial: bool = False, revision: int | None = None
    ) -> Transcript: ...
    @overload
    def transcript(
        self,
        job: Job | str,
        format: Literal["docx"],
        *,
        partial: bool = False,
        revision: int | None = None,
        **layout: Any,
    ) -> bytes: ...
    @overload
    def transcript(
        self,
        job: Job | str,
        format: TextFormatName,
        *,
        partial: bool = False,
        revision: int | None = None,
        **layout: Any,
    ) -> str: ...
    def transcript(
        self,
        job: Job | str,
        format: FormatName | None = None,
        *,
        partial: bool = False,
        revision: int | None = None,
        **layout: Any,
    ) -> Transcript | str | bytes:
        """Return the transcript, rendered if a format is given. An unfinished job needs `partial=True`."""
        params = {"format": format or "json"} | layout | ({} if revision is None else {"revision": revision})
        reply = self._connection.send("GET", _path(job, "/transcript"), params=params)
        if reply.headers.get("stenopool-partial") == "true" and not partial:
            raise Conflict("job_not_finished", "The job has not succeeded. Wait, or ask with partial=True.")
        if not format:
            return read(Transcript, reply.content)
        return reply.content if format == "docx" else reply.text

    def insights(self, job: Job | str, **wishes: Any) -> Transcript:
        """Ask for `summary`, `chapters`, `questions` or `translate_to`, renew the stale ones, and wait."""
        now = self._connection.fetch(Job, "POST", _path(job, "/insights"), json=as_fields(None, wishes))
        while now.insights_pending:
            time.sleep(_POLL_SECONDS)
            now = self.job(job)
        return self.transcript(job)

    def check(self, job: Job | str, *, revision: int | None = None, **layout: Any) -> list[Violation]:
        """Return each place where the job's subtitles break the rules of this layout."""
        params = layout | ({} if revision is None else {"revision": revision})
        return self._connection.fetch(ViolationList, "GET", _path(job, "/check"), params=params).data

    def search(
        self,
        query: str,
        *,
        batch: Batch | str | None = None,
        speaker: str | None = None,
        created_after: date | str | None = None,
        created_before: date | str | None = None,
        language: str | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> Iterator[Hit]:
        """Yield the segments that have all the words, "quoted phrases" and prefixes*, newest job first."""
        chosen = {"batch": _id_of(batch), "speaker": speaker} | _period(created_after, created_before)
        pages = self._connection.pages(
            HitList, "search", q=printable(query), language=language, **chosen, **_named(metadata)
        )
        for number, page in enumerate(pages):
            if not (number or page.complete):
                warnings.warn("Some transcripts are not indexed yet, so hits may be missing.", stacklevel=2)
            yield from page.data

    def count(self, query: str, by: str = "day", **filters: Any) -> Counts:
        """Count recordings with a hit by `day`, `speaker` or `metadata.KEY`, with a search's filters."""
        period = _period(filters.pop("created_after", None), filters.pop("created_before", None))
        chosen = (
            {"batch": _id_of(filters.pop("batch", None))} | period | _named(filters.pop("metadata", None))
        )
        return Counts.sum(
            self._connection.pages(
                Counts, "search/counts", q=printable(query), by=by, limit=None, **chosen, **filters
            )
        )

    def edit(
        self, job: Job | str, edits: Iterable[Edit | Mapping[str, Any]], revision: int | None = None
    ) -> int:
        """Apply all the edits or none, and return the new revision.

        With `revision`, Conflict is raised if someone has edited since that revision. Without `revision`,
        the edits apply to the latest one.
        """
        revision = self.job(job).revision if revision is None else revision
        given = parsed(EditRequest, {"revision": revision, "edits": list(edits)}, "invalid_edit")
        reply = self._connection.send("POST", _path(job, "/edits"), json=given.model_dump(), done_before=409)
        if reply.is_success:
            return read(NewRevision, reply.content).revision
        # The first try's reply was lost. The list of revisions shows whether that try succeeded.
        if (made := next(self.revisions(job, after=revision), None)) and made.edits == list(
            map(as_logged, given.edits)
        ):
            return made.revision
        raise error_of(reply)

    def revisions(self, job: Job | str, *, after: int = 0) -> Iterator[Revision]:
        """Yield the transcript's revisions, oldest first."""
        for page in self._connection.pages(RevisionList, _path(job, "/revisions"), cursor=after):
            yield from page.data

    def export(self, job: Job | str) -> Job:
        """Export the latest revision to the job's output. `exported_revision` shows when that is done."""
        return self._connection.fetch(Job, "POST", _path(job, "/export"))

    def audio(self, job: Job | str) -> Iterator[bytes]:
        """Yield the recording in chunks. A redacted job gives a WAV with its secrets silenced."""
        return self._connection.ranges(_path(job, "/audio"))

    def job(self, job: Job | str) -> Job:
        return self._connection.fetch(Job, "GET", _path(job))

    def jobs(
        self,
        *,
        state: JobState | None = None,
        ids: Sequence[str] | None = None,
        batch: Batch | str | None = None,
        name: str | None = None,
        error: str | None = None,
        created_after: date | str | None = None,
        created_before: date | str | None = None,
    ) -> Iterator[Job]:
        """Yield the jobs, newest first. With `ids`, yield those of them that exist."""
        chosen = {"state": state, "batch": _id_of(batch), "name": name, "error": error}
        chosen |= _period(created_after, created_before)
        for group in [[]] if ids is None else [ids[n : n + MAX_IDS] for n in range(0, len(ids), MAX_IDS)]:
            for page in self._connection.pages(JobList, "jobs", id=list(group), **chosen):
                yield from page.data

    def session(self, job: Job | str, *, after: int = 0, limit: int | None = None) -> Session:
        """Return the job's progress and the segments after an id. `more` is set if `limit` cut them short."""
        params = {"after": after} | ({} if limit is None else {"limit": limit})
        return self._connection.fetch(Session, "GET", _path(job, "/session"), params=params)

    def attempts(self, job: Job | str) -> list[Attempt]:
        """Return the latest attempts at the job's steps that ended without a result."""
        return self._connection.fetch(AttemptList, "GET", _path(job, "/attempts")).data

    def cancel(self, job: Job | str) -> Job:
        return self._connection.fetch(Job, "POST", _path(job, "/cancel"))

    def retry(self, job: Job | str) -> Job:
        """Resume a failed or cancelled job."""
        self._connection.send("POST", _path(job, "/retry"), done_before=409)
        return self.job(job)

    def delete(self, job: Job | str) -> None:
        self._connection.send("DELETE", _path(job), done_before=404)

    def webhooks(
        self, about: Job | Batch | str | None = None, *, state: WebhookState | None = None
    ) -> Iterator[Webhook]:
        """Yield the webhooks with their delivery attempts, newest first."""
        its_id = _id_of(about)
        chosen = {"batch" if its_id and its_id.startswith("batch_") else "job": its_id}
        for page in self._connection.pages(WebhookList, "webhooks", state=state, **chosen):
            yield from page.data

    def redeliver(self, webhook: Webhook | str) -> Webhook:
        return self._connection.fetch(Webhook, "POST", path_of("webhooks", webhook, "/redeliver"))

    def tenant(self) -> Tenant:
        """Return the caller's tenant, with its limits, its usage and its webhook secret."""
        return self._connection.fetch(Tenant, "GET", "tenant")

    def audit(
        self,
        *,
        job: Job | str | None = None,
        actor: str | None = None,
        tenant: str | None = None,
        after: date | str | None = None,
        before: date | str | None = None,
    ) -> Iterator[AuditEntry]:
        """Yield the audit trail's entries, newest first."""
        chosen = {
            "job": _id_of(job),
            "actor": actor,
            "tenant": tenant,
            "after": _iso(after),
            "before": _iso(before),
        }
        for page in self._connection.pages(AuditList, "audit", **chosen):
            yield from page.data

    def usage(
        self, first: date | str | None = None, last: date | str | None = None, *, tenant: str | None = None
    ) -> list[DailyUsage]:
        """Return the usage of each day, tenant and model between two days, by default this month's."""
        chosen = {"from": _iso(first), "to": _iso(last), "tenant": tenant}
        return self._connection.fetch(
            UsageList, "GET", "usage", params={n: v for n, v in chosen.items() if v}
        ).data

    def _succeeded(self, job: Job | str) -> Job:
        ended = self.job(job)
        if ended.state != "succeeded":
            raise JobFailed(ended)
        return ended


def _path(job: Job | str, part: str = "") -> str:
    return path_of("jobs", job, part)


def _period(after: date | str | None, before: date | str | None) -> dict[str, str | None]:
    return {"created_after": _iso(after), "created_before": _iso(before)}


def _iso(when: date | str | None) -> str | None:
    return when.isoformat() if isinstance(when, date) else when


def _named(metadata: Mapping[str, object] | None) -> dict[str, str]:
    return {f"metadata.{key}": as_filter_text(value) for key, value in (metadata or {}).items()}


def _id_of(thing: Job | Batch | str | None) -> str | None:
    return thing.id if isinstance(thing, Job | Batch) else thing and thing.strip()
