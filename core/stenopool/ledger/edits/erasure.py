"""This module erases words from all that the ledger holds of a job: each revision, and the log of edits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from stenopool.ledger.database import Transaction
from stenopool.ledger.edits.stored_revision import NOT_SUPERSEDED, SEGMENT_FIELDS
from stenopool.ledger.schema import edited_segments, revisions, segments
from stenopool.pipeline.redactions import (
    EVERY_CHANNEL,
    MARGIN_SECONDS,
    PLAIN_WORD,
    REACH_BESIDE_CODE_SECONDS,
    TRANSLATION_MARGIN_SECONDS,
    RedactedSpan,
)
from stenopool.pipeline.results import TimedWord
from stenopool.segments import Segment
from stenopool.text.matching import find_tokens, folded, token_keys
from stenopool.text.placeholders import PLACEHOLDER, placeholder
from stenopool.text.segment_edits import with_erased, words_among, words_between

_NEAR_SECONDS = 15  # A word that an edit has moved to another segment is looked for this far away.
_TYPED_FIELDS = ("find", "with", "text")
_LOG = sa.select(*revisions.c["id", "edits"]).where(revisions.c.job_id == sa.bindparam("job"))

_Version = tuple[Segment, int]  # One version of a segment, with the revision that wrote it.


def erase(
    tx: Transaction, job_id: str, times: Iterable[tuple[float, float]], *, translated: bool
) -> list[RedactedSpan]:
    """Erase the words between each pair of times, and return the spans to silence. The job is locked."""
    keys: defaultdict[int, set[str]] = defaultdict(set)
    spans = [
        span for pair in times for span in _erase_between(tx, job_id, *pair, keys, translated=translated)
    ]
    _erase_from_log(tx, job_id, keys)
    return spans


def _erase_between(
    tx: Transaction,
    job_id: str,
    start: float,
    end: float,
    keys: defaultdict[int, set[str]],
    *,
    translated: bool,
) -> list[RedactedSpan]:
    """Erase the words from the segments, and add them to `keys` under each segment that is near."""
    versions, latest = _versions_near(tx, job_id, start, end)
    shown = [word for segment in latest.values() for word in words_between(segment, start, end)]
    start, end = min([start, *(word.start for word in shown)]), max([end, *(word.end for word in shown)])
    # On another channel, the latest revision loses only the words that were asked for.
    inside = [
        [w for w in words_between(segment, start, end) if segment is not latest[segment.id] or w in shown]
        for segment, _ in versions
    ]
    kept = (with_erased(segment, shown) for segment in latest.values())
    gone = _keys(chain(*inside)) - {key for segment in kept for key in token_keys(segment.text)}
    # An edit may have moved a word. An earlier revision then has the word, or a misspelling, at another time.
    places = {(word.start, word.end) for segment, _ in versions for word in words_among(segment, gone)}
    places = {(first, last) for first, last in places if last <= start or end <= first}
    erased: list[TimedWord] = []
    for (segment, revision), words in zip(versions, inside, strict=True):
        words = words + words_among(segment, gone)
        if segment is not latest[segment.id]:
            words += [word for place in places for word in words_between(segment, *place)]
        if (changed := with_erased(segment, words)) is not segment:
            _overwrite(tx, job_id, changed, revision)
        erased += words
    for segment_id in latest:
        keys[segment_id] |= _keys(erased)
    times = [start, end, *(time for word in chain(*inside) for time in (word.start, word.end))]
    is_code = not all(PLAIN_WORD.fullmatch(word.text) for word in chain(*inside))
    main = _span(min(times), max(times), latest.values(), is_code=is_code, translated=translated)
    return [main, *(_span(*place, latest.values(), is_code=False, translated=translated) for place in places)]


def ids_near(job_id: str, start: float, end: float) -> sa.CompoundSelect[int]:
    """Return a query for the segments that erasing between the times may change, in any of their versions."""
    start, end = start - _NEAR_SECONDS, end + _NEAR_SECONDS
    return sa.union(
        *(
            sa.select(table.c.id).where(table.c.job_id == job_id, table.c.start <= end, table.c.end >= start)
            for table in (segments, edited_segments)
        )
    )


def _span(
    start: float, end: float, near: Collection[Segment], *, is_code: bool, translated: bool
) -> RedactedSpan:
    first, last, channel = start - MARGIN_SECONDS, end + MARGIN_SECONDS, EVERY_CHANNEL
    touched = [segment for segment in near if segment.start < end and start < segment.end]
    if translated:
        first = min([start, *(segment.start for segment in touched)]) - TRANSLATION_MARGIN_SECONDS
        last = max([end, *(segment.end for segment in touched)]) + TRANSLATION_MARGIN_SECONDS
    elif is_code:
        channels = {segment.channel for segment in touched}
        own = (segment for segment in near if segment.channel in channels)
        later = (t for s in own for t in (s.start, *(word.start for word in s.words)) if t >= end)
        last = max(last, min([end + REACH_BESIDE_CODE_SECONDS, *later]))
        channel = only if len(channels) == 1 and (only := channels.pop()) is not None else EVERY_CHANNEL
    return RedactedSpan(start, end, "edit", max(first, 0), last, channel)


def _keys(words: Iterable[TimedWord]) -> set[str]:
    return {key for word in words for key in token_keys(PLACEHOLDER.sub(" ", word.text))}


def _versions_near(
    tx: Transaction, job_id: str, start: float, end: float
) -> tuple[list[_Version], dict[int, Segment]]:
    """Return every version of each segment that is near the times, and the latest ones."""
    ids = ids_near(job_id, start, end)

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


def _erase_from_log(tx: Transaction, job_id: str, keys: Mapping[int, Set[str]]) -> None:
    """Erase the words from what was typed for these segments, and from every replacement."""
    every = set[str]().union(*keys.values())
    for number, edits in tx.sql.execute(_LOG, {"job": job_id}).all() if every else []:
        erased = [
            _without(edit, every if "find" in edit else keys.get(edit.get("segment"), set()))
            for edit in edits
        ]
        if erased != edits:
            tx.sql.execute(revisions.update().filter_by(job_id=job_id, id=number).values(edits=erased))


def _without(edit: dict[str, JsonValue], keys: Set[str]) -> dict[str, JsonValue]:
    def erased(text: str) -> str:
        for token in reversed(find_tokens(text)) if keys else ():
            if folded(token[0]) in keys:
                text = text[: token.start()] + placeholder("edit") + text[token.end() :]
        return text

    return {name: erased(str(value)) if name in _TYPED_FIELDS else value for name, value in edit.items()}
