"""This module writes a job's phrases and warnings where readers, or its finalize step, will find them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

import sqlalchemy as sa

from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Transaction
from stenopool.ledger.jobs.locking import LockedJob
from stenopool.ledger.schema import jobs, phrases, segments
from stenopool.pipeline.results import Phrase
from stenopool.segments import Notice, Segment
from stenopool.text.stitch import segment_of

_SEGMENT_FIELDS = [column.name for column in fields(Segment)]
_insert_segments, _insert_phrases = BulkInsert(segments), BulkInsert(phrases)


def add_phrases(tx: Transaction, changed: Sequence[LockedJob], latest: Mapping[str, list[Phrase]]) -> None:
    """Publish each job's new phrases as segments, or keep them for its finalize step if it has one."""
    published, kept = [], []
    for job in changed:
        own = latest.get(job.id, [])
        if own and job.language is None:  # A multilingual job is listed under its first language.
            job.language = own[0].language
        for number, phrase in enumerate(own, start=job.stitcher.published - len(own) + 1):
            if job.finalized_phrases is not None:
                kept.append({"job_id": job.id, "id": number, "phrase": phrase})
            else:
                published.append((job.id, segment_of(number, phrase, job.options)))
    add_segments(tx, published)
    _insert_phrases(tx.sql, kept)


def add_segments(tx: Transaction, new: Iterable[tuple[str, Segment]]) -> None:
    rows = [{"job_id": job_id} | {name: getattr(s, name) for name in _SEGMENT_FIELDS} for job_id, s in new]
    _insert_segments(tx.sql, rows)


def warnings_of(tx: Transaction, job: LockedJob) -> list[Notice]:
    return list(tx.sql.execute(sa.select(jobs.c.warnings).where(jobs.c.id == job.id)).scalar_one())


def add_warnings(tx: Transaction, job: LockedJob, new: Sequence[Notice]) -> None:
    if new:  # The list is only appended to, so that a stream of events can count its entries.
        every = [*dict.fromkeys([*warnings_of(tx, job), *new])]
        tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(warnings=every))
