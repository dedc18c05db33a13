"""This module reads a job's segments a page at a time, and holds no connection between two pages."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from stenopool.formats.stream import SegmentReader, reader_of
from stenopool.ids import not_found
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.queries.progress import is_transcribed
from stenopool.ledger.schema import jobs, segments
from stenopool.segments import Segment

PAGE = 500

_LAST_ID = sa.select(sa.func.coalesce(sa.func.max(segments.c.id), 0)).where(segments.c.job_id == jobs.c.id)
# Read this with the job's row, so that a final state always comes with the last segments.
PUBLISHED = _LAST_ID.scalar_subquery().label("published")


def shown_ids(job: AnyRow, after: int = 0, limit: int | None = None) -> range:
    """Return the ids of the segments after this one. A `single_segment` is shown only once it is whole."""
    last = int(job.published and is_transcribed(job)) if job.options.single_segment else job.published
    return range(after + 1, last + 1)[:limit]


def segment_reader(
    database: Database, job_id: str, revision: int, ids: range, *, single: bool
) -> SegmentReader:
    order: Sequence[int] = ids
    if revision and not single:
        with database.reading() as sql:
            order = StoredRevision(sql, job_id, revision, single).ids_in_order()

    def page(part: Sequence[int], with_words: bool) -> list[Segment]:
        with database.reading() as sql:
            found = StoredRevision(sql, job_id, revision, single).shown_segments(part, with_words=with_words)
            if not found and not sql.scalar(sa.select(jobs.c.id).where(jobs.c.id == job_id)):
                raise not_found("job", job_id)  # The job was deleted, so the transcript is incomplete.
        return found

    def read(*, with_words: bool = True) -> Iterator[Segment]:
        for first in range(0, len(order), PAGE):
            yield from page(order[first : first + PAGE], with_words)

    return read if len(order) > PAGE else reader_of(list(read()))
