"""This module reads a transcript as it stood in one revision.

Each revision stores the segments that it changed. So a read replays no log, and its cost does not grow with
the number of revisions.
"""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import sqlalchemy as sa

from stenopool.edits import MAX_NUMBER
from stenopool.ledger.schema import edited_segments, jobs, revisions, segments
from stenopool.segments import Segment, as_one_segment
from stenopool.text.speaker_names import SpeakerNames

NOT_SUPERSEDED = MAX_NUMBER + 1
SEGMENT_FIELDS = [column.name for column in fields(Segment)]
_WITHOUT_WORDS = [name for name in SEGMENT_FIELDS if name not in ("words", "tokens")]


@dataclass(frozen=True)
class StoredRevision:
    sql: sa.Connection
    job_id: str
    number: int
    single_segment: bool  # If so, all the published segments are shown and edited as segment 1.

    def segments(self, ids: Collection[int] | None = None) -> list[Segment]:
        """Return the segments with their speakers' labels. One that an edit removed has no text."""
        if self.single_segment:
            return self._single() if ids is None or 1 in ids else []
        return sorted((Segment(*row) for row in self._rows(SEGMENT_FIELDS, ids)), key=lambda s: s.id)

    def shown_segments(self, ids: Collection[int] | None = None, *, with_words: bool = True) -> list[Segment]:
        """Return the segments with their speakers' names. Leaving out the words makes this much quicker."""
        if with_words or self.single_segment:
            labelled = self.segments(ids)
        else:
            rows = sorted(self._rows(_WITHOUT_WORDS, ids))
            labelled = [Segment(**row._asdict(), words=[], tokens=[]) for row in rows]
        names = self.speaker_names()
        shown = [names.named(segment) for segment in labelled if segment.text]
        return sorted(shown, key=lambda segment: segment.start) if self.number else shown

    def ids_in_order(self) -> list[int]:
        """Return the ids by their segments' times, since an edit may add a segment anywhere, or move one."""
        return [number for _, number in sorted(self._rows(["start", "id"]))]

    def ids_around(self, start: float, end: float) -> set[int]:
        inside, before, after = set[int](), dict[int | None, int](), dict[int | None, int]()
        for first, number, last, channel, text in sorted(
            self._rows(["start", "id", "end", "channel", "text"])
        ):
            if text and last < start:
                before[channel] = number
            elif text and first > end:
                after.setdefault(channel, number)
            elif text:
                inside.add(number)
        return {*inside, *before.values(), *after.values()}

    def last_id(self) -> int:
        """Return the highest id that this revision has, which no earlier one exceeds."""
        edited = sa.select(sa.func.max(edited_segments.c.id)).filter_by(job_id=self.job_id)
        published = sa.select(sa.func.max(segments.c.id)).filter_by(job_id=self.job_id)
        queries = published, edited.where(edited_segments.c.revision <= self.number)
        return max(self.sql.scalar(query) or 0 for query in queries)

    def speaker_labels(self) -> set[str]:
        if self.single_segment:
            return {segment.speaker for segment in self._single() if segment.speaker}
        pairs = self._rows(["speaker", "channel"], distinct=True)
        return {name or f"Channel {channel}" for name, channel in pairs if name or channel is not None}

    def ids_of_labels(self, labels: Collection[str]) -> set[int]:
        rows = self._rows(["id", "speaker", "channel"])
        return {number for number, name, channel in rows if (name or f"Channel {channel}") in labels}

    def speaker_names(self) -> SpeakerNames:
        query = sa.select(revisions.c.speaker_names).filter_by(job_id=self.job_id, id=self.number)
        return (self.number and self.sql.scalar(query)) or SpeakerNames()

    def earlier(self, number: int) -> tuple[Self, set[int]]:
        edited = edited_segments.c
        later = (
            edited.job_id == self.job_id,
            edited.superseded_in == NOT_SUPERSEDED,
            edited.revision > number,
        )
        return replace(self, number=number), set(self.sql.scalars(sa.select(edited.id).where(*later)))

    def _single(self) -> list[Segment]:
        if edited := self.sql.execute(self._edited(SEGMENT_FIELDS)).first():
            return [Segment(*edited)]
        published = self.sql.execute(self._published(SEGMENT_FIELDS).order_by(segments.c.id)).all()
        return [as_one_segment([Segment(*row) for row in published])] if published else []

    def _rows(self, names: list[str], ids: Collection[int] | None = None, *, distinct: bool = False) -> Any:
        published, edited = self._published(names), self._edited(names)
        if ids is not None:
            published, edited = (
                published.where(_among(segments, ids)),
                edited.where(_among(edited_segments, ids)),
            )
        if not self.number:
            return self.sql.execute(published.distinct() if distinct else published)
        unedited = published.where(segments.c.id.not_in(edited.with_only_columns(edited_segments.c.id)))
        return self.sql.execute((sa.union if distinct else sa.union_all)(unedited, edited))

    def _published(self, names: list[str]) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*self._columns(segments, names)).where(segments.c.job_id == self.job_id)

    def _edited(self, names: list[str]) -> sa.Select[*tuple[Any, ...]]:
        edited = edited_segments.c
        in_force = edited.revision <= self.number, edited.superseded_in > self.number
        return sa.select(*self._columns(edited_segments, names)).where(
            edited.job_id == self.job_id, *in_force
        )

    def _columns(self, table: sa.Table, names: list[str]) -> list[sa.ColumnElement[Any]]:
        of_job = sa.select(jobs.c.model).where(jobs.c.id == self.job_id).scalar_subquery()
        model = sa.func.coalesce(table.c.model, of_job).label("model")
        return [model if name == "model" else table.c[name] for name in names]


def _among(table: sa.Table, ids: Collection[int]) -> sa.ColumnElement[bool]:
    return table.c.id.between(ids.start, ids.stop - 1) if isinstance(ids, range) else table.c.id.in_(ids)
