"""This module reads the phrases and voices that a finalize step needs, and commits its results.

Phrases are read and published a page at a time, so no transaction grows with the recording.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from stenopool.ledger.attachments import delete_attachments, read_attachments, read_phrases, spelling_of
from stenopool.ledger.database import Database
from stenopool.ledger.jobs.expiry import hide_stored_options
from stenopool.ledger.jobs.locking import continue_after_transcript, lock_claimed_jobs, save_jobs
from stenopool.ledger.jobs.publishing import add_segments, add_warnings
from stenopool.ledger.jobs.redactions import add_spans
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.ledger.queue.steps import mark_done
from stenopool.ledger.schema import jobs, phrases, segments, speakers, voices
from stenopool.pipeline.redactions import RedactedSpan
from stenopool.pipeline.results import Phrase
from stenopool.pipeline.voices import WindowVoices
from stenopool.segments import Notice, Speaker
from stenopool.text.stitch import segment_of

PAGE = 500


class Finalizing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def voice_samples(self, job: JobSnapshot) -> dict[str, bytes]:
        with self._database.reading() as sql:
            return read_attachments(sql, job.id, list(job.options.known_speakers.values()))

    def redact_terms(self, job: JobSnapshot) -> list[str]:
        """Return the terms as they were given, and also as the job's spelling rules write them."""
        with self._database.reading() as sql:
            terms = [
                t
                for own in job.options.redact_terms
                for t in read_phrases(sql, job.id, [own], "redact_terms")
            ]
            spelling = spelling_of(sql, job.id, job.options) if terms else None
        return [*terms, *filter(None, map(spelling.of_text, terms))] if spelling else terms

    def warnings(self, job_id: str) -> list[Notice]:
        with self._database.reading() as sql:
            return list(sql.scalar(sa.select(jobs.c.warnings).where(jobs.c.id == job_id)) or [])

    def voices(self, job_id: str) -> Iterator[WindowVoices]:
        return (found for page in self._pages(voices.c.voices, job_id, -1) for _, found in page)

    def phrases(self, job_id: str) -> Iterator[Phrase]:
        return (phrase for page in self._pages(phrases.c.phrase, job_id, 0) for _, phrase in page)

    def script(self, job: JobSnapshot) -> str:
        with self._database.reading() as sql:
            return str(read_phrases(sql, job.id, [job.options.script or ""], "script"))

    def unpublished_pages(self, job_id: str, every: Iterable[Phrase]) -> Iterator[tuple[int, list[Phrase]]]:
        """Yield those of the phrases that no earlier attempt published, in pages with their last numbers."""
        with self._database.reading() as sql:
            done = sql.scalar(sa.select(jobs.c.finalized_phrases).where(jobs.c.id == job_id)) or 0
        rest = islice(every, done, None)
        while page := list(islice(rest, PAGE)):
            yield (done := done + len(page)), page

    def add_redactions(self, claim: Claim, spans: Sequence[RedactedSpan]) -> None:
        """Record the spans before their text is published, so the audio hides whatever the text hides."""
        with self._database.writing() as tx:
            if lock_claimed_jobs(tx, [claim])[1]:
                add_spans(tx, claim.owner, spans)

    def publish(self, claim: Claim, last_phrase: int, labelled: Sequence[tuple[Phrase, str | None]]) -> bool:
        """Publish a page's rewritten phrases with their speakers, and say whether the claim still holds."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if live and ((job := locked[claim.owner]).finalized_phrases or 0) < last_phrase:
                last = tx.sql.scalar(sa.select(sa.func.max(segments.c.id)).where(segments.c.job_id == job.id))
                numbered = enumerate(labelled, start=(last or 0) + 1)
                add_segments(tx, ((job.id, segment_of(n, p, job.options, name)) for n, (p, name) in numbered))
                job.finalized_phrases = last_phrase
                save_jobs(tx, [job])
            return bool(live)

    def finish(self, claim: Claim, found: Sequence[Speaker], warnings: Sequence[Notice]) -> None:
        """Record the speakers, delete all that was kept for this step, and move the job on."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if not live:
                return
            job = locked[claim.owner]
            for number, speaker in enumerate(found):
                tx.sql.execute(speakers.insert(), {"job_id": job.id, "id": number, "speaker": speaker})
            for table in (phrases, voices):
                tx.sql.execute(table.delete().where(table.c.job_id == job.id))
            delete_attachments(tx, "job_id", [job.id])
            hide_stored_options(tx, job)
            add_warnings(tx, job, warnings)
            job.finalized_phrases = None
            mark_done(tx, live)
            continue_after_transcript(tx, [job])
            save_jobs(tx, [job])

    def _pages(
        self, column: sa.ColumnElement[Any], job_id: str, after: int
    ) -> Iterator[list[tuple[int, Any]]]:
        table = column.table
        query = sa.select(table.c.id, column).where(table.c.job_id == job_id).order_by(table.c.id).limit(PAGE)
        while True:
            with self._database.reading() as sql:
                page = [(number, value) for number, value in sql.execute(query.where(table.c.id > after))]
            if not page:
                return
            yield page
            after = page[-1][0]
