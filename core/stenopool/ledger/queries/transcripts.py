"""This module reads a revision of a transcript: whole, as a stream, or as pages of what has changed."""

from dataclasses import replace

import sqlalchemy as sa

from stenopool.conversation import Talk, talk_of
from stenopool.edits import SegmentList
from stenopool.errors import NotFound
from stenopool.formats.stream import Outline, SegmentReader, TranscriptStream, reader_of
from stenopool.insights import Insights, Translation, assembled
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.edits.changes import changed_ids
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.jobs.redactions import read_spans
from stenopool.ledger.queries.insights import read_parts
from stenopool.ledger.queries.progress import duration_of, is_transcribed, source_of, warnings_of
from stenopool.ledger.queries.segments import segment_reader, shown_ids
from stenopool.ledger.schema import speakers
from stenopool.pipeline.levels import check_level_is_known
from stenopool.transcript import Redaction, Speaker, Transcript


class TranscriptReader:
    def __init__(self, database: Database, job: AnyRow, revision: int | None) -> None:
        """Read this revision of the job's transcript, or else the latest."""
        check_level_is_known(job.level)
        self._database, self._job = database, job
        self._number = job.revision if revision is None else revision
        if self._number > job.revision:
            raise NotFound("revision_not_found", f"The latest revision is {job.revision}.", "revision")

    def whole(self) -> Transcript:
        segments = list(self._reader()())
        return Transcript(**vars(replace(self._stream(reader_of(segments)).head, segments=segments)))

    def stream(self) -> TranscriptStream:
        return self._stream(self._reader())

    def page(self, since: int | None, after: int, limit: int) -> SegmentList:
        """Return the segments after an id. With `since`, leave out those that are as they were then."""
        if since is not None and since > self._number:
            raise NotFound("revision_not_found", f"`since` is after revision {self._number}.", "since")
        with self._database.reading() as sql:
            stored, shown = self._stored(sql), shown_ids(self._job, after)
            shown = (
                range(after + 1, stored.last_id() + 1)
                if self._number and not stored.single_segment
                else shown
            )
            ids = shown if since is None else sorted(n for n in changed_ids(stored, since) if n in shown)
            found = list(map(stored.speaker_names().named, stored.segments(ids[:limit])))
        if len(ids) > limit:
            return SegmentList(found, str(ids[limit - 1]), self._number)
        return SegmentList(
            found,
            None,
            self._number,
            self._speakers(talk_of(self._reader()(with_words=False))),
            self._redactions(),
        )

    def _stored(self, sql: sa.Connection) -> StoredRevision:
        return StoredRevision(sql, self._job.id, self._number, self._job.options.single_segment)

    def _reader(self) -> SegmentReader:
        job = self._job
        return segment_reader(
            self._database, job.id, self._number, shown_ids(job), single=job.options.single_segment
        )

    def _stream(self, reader: SegmentReader) -> TranscriptStream:
        job, outline = self._job, Outline.of(reader(with_words=False))
        duration, found = duration_of(job) or outline.end, self._speakers(outline.talk)
        insights, translations = self._insights()
        head = Transcript(
            outline.text,
            job.language,
            duration,
            [],
            warnings_of(job),
            not is_transcribed(job),
            job.model,
            job.name,
            found,
            self._number,
            self._redactions(),
            job.id,
            source_of(job),
            job.options.metadata,
            outline.languages,
            keep_cues=bool(job.options.keep_cues),
            insights=insights,
            translations=translations,
            **outline.talk.silence_and_overlap(found, job.options.start, duration),
        )
        return TranscriptStream(head, outline, reader)

    def _insights(self) -> tuple[Insights | None, dict[str, Translation]]:
        if not self._job.options.wants_insights:
            return None, {}
        with self._database.reading() as sql:
            return assembled(read_parts(sql, self._job.id))

    def _speakers(self, talk: Talk) -> list[Speaker]:
        return measured_speakers(self._database, self._job.id, self._number, talk)

    def _redactions(self) -> list[Redaction]:
        with self._database.reading() as sql:
            return [Redaction(span.kind, span.start, span.end) for span in read_spans(sql, self._job.id)]


def measured_speakers(database: Database, job_id: str, revision: int, talk: Talk) -> list[Speaker]:
    if not talk.has_speakers:
        return []
    heard = sa.select(speakers.c.speaker).where(speakers.c.job_id == job_id).order_by(speakers.c.id)
    with database.reading() as sql:
        names = StoredRevision(sql, job_id, revision, False).speaker_names()
        return talk.speakers(names.renamed_speakers(list(sql.scalars(heard))))
