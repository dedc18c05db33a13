"""This module erases words from all that the ledger holds of a job: each revision, and the log of edits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from stenopool.editing.erasure import Erasure, Target
from stenopool.editing.text import occurrences
from stenopool.edits import Redact
from stenopool.ledger.database import Transaction
from stenopool.ledger.edits.stored_revision import NOT_SUPERSEDED, SEGMENT_FIELDS
from stenopool.ledger.schema import edited_segments, revisions, segments
from stenopool.pipeline.redactions import RedactedSpan
from stenopool.segments import Segment
from stenopool.text.matching import find_tokens, folded, token_keys
from stenopool.text.placeholders import placeholder
from stenopool.text.timing import Span

_NEAR_SECONDS = 15  # A word that an edit has moved to another segment is looked for this far away.
_TYPED_FIELDS = ("find", "with", "text")
_LOG = sa.select(*revisions.c["id", "edits"]).where(revisions.c.job_id == sa.bindparam("job"))

_Version = tuple[Segment, int]  # One version of a segment, with the revision that wrote it.


def erase(
    tx: Transaction, job_id: str, edits: Iterable[Redact], duration: float, *, translated: bool
) -> list[RedactedSpan]:
    """Erase the edits' words, and return the spans to silence. The job is locked."""
    keys: defaultdict[int | None, set[str]] = defaultdict(set)
    spans = []
    for edit in edits:
        keys[None] |= set(token_keys(edit.find or ""))
        for target in _targets(tx, job_id, edit, duration):
            versions, latest = _versions_near(tx, job_id, target.places)
            earlier = [segment for segment, _ in versions if segment is not latest[segment.id]]
            erasure = Erasure(target, latest.values(), earlier)
            for segment, revision in versions:
                if (changed := erasure.applied_to(segment)) is not segment:
                    _overwrite(tx, job_id, changed, revision)
            for segment_id in latest:
                keys[segment_id] |= erasure.keys
            spans += erasure.spans(translated=translated)
    _erase_from_log(tx, job_id, keys)
    return spans


def _targets(tx: Transaction, job_id: str, edit: Redact, duration: float) -> Iterator[Target]:
    if not edit.find:
        start, end = edit.times[0], min(edit.times[1], duration)
        yield Target.between(start, end, _versions_near(tx, job_id, [(start, end)])[1].values())
        return
    # A phrase that only an earlier revision has is erased there too, and its sound is silenced.
    for is_latest in (True, False):
        versions, latest = _versions_near(tx, job_id, [(0, duration)])
        by_revision = groupby(sorted(versions, key=lambda v: (v[1], v[0].start)), key=lambda v: v[1])
        texts = (
            [sorted(latest.values(), key=lambda s: (s.start, s.id))]
            if is_latest
            else [[s for s, _ in own] for _, own in by_revision]
        )
        for passage, words in [found for text in texts for found in occurrences(text, edit.find)]:
            yield Target(words, channel=passage[0].channel)


def ids_near(job_id: str, start: float, end: float) -> sa.CompoundSelect[int]:
    """Return a query for the segments that erasing between the times may change, in any of their versions."""
    start, end = start - _NEAR_SECONDS, end + _NEAR_SECONDS
    return sa.union(
        *(
            sa.select(table.c.id).where(table.c.job_id == job_id, table.c.start <= end, table.c.end >= start)
            for table in (segments, edited_segments)
        )
    )


def _versions_near(
    tx: Transaction, job_id: str, places: Iterable[Span]
) -> tuple[list[_Version], dict[int, Segment]]:
    """Return every version of each segment that is near these places, and the latest ones."""
    ids: sa.CompoundSelect[int] = sa.union(
        *(query for place in places for query in ids_near(job_id, *place).selects)
    )

    def rows(table: sa.Table, *more: str) -> Sequence[Any]:
        query = sa.select(*table.c[*SEGMENT_FIELDS, *more]).where(
            table.c.job_id == job_id, table.c.id.in_(ids)
        )
        return tx.sql.execute(query).all()

    versions = [(Segment(*row), 0) for row in rows(segments)]
    latest = {segment.id: segment for segment, _ in versions}
    for *own, revision, superseded_in in rows(edited_segments, "revision", "superseded_in"):
        versions.append((segment := Segment(*own), revision))
        if superseded_in == NOT_SUPERSEDED:
            latest[segment.id] = segment
    return versions, latest


def _overwrite(tx: Transaction, job_id: str, segment: Segment, revision: int) -> None:
    table = edited_segments if revision else segments
    update = table.update().filter_by(
        job_id=job_id, id=segment.id, **{"revision": revision} if revision else {}
    )
    tx.sql.execute(update.values(text=segment.text, words=segment.words, tokens=[]))


def _erase_from_log(tx: Transaction, job_id: str, keys: Mapping[int | None, Set[str]]) -> None:
    """Erase the words from what was typed for these segments, and from every other edit."""
    every = set[str]().union(*keys.values())
    for number, edits in tx.sql.execute(_LOG, {"job": job_id}).all() if every else []:
        erased = [
            _without(
                edit, keys.get(edit["segment"], frozenset()) | keys[None] if "segment" in edit else every
            )
            for edit in edits
        ]
        if erased != edits:
            tx.sql.execute(revisions.update().filter_by(job_id=job_id, id=number).values(edits=erased))


def _without(edit: dict[str, JsonValue], keys: Set[str]) -> dict[str, JsonValue]:
    if edit["op"] == "redact":  # Its phrase was never logged.
        return edit

    def erased(text: str) -> str:
        for token in reversed(find_tokens(text)) if keys else ():
            if folded(token[0]) in keys:
                text = text[: token.start()] + placeholder("edit") + text[token.end() :]
        return text

    return {name: erased(str(value)) if name in _TYPED_FIELDS else value for name, value in edit.items()}
