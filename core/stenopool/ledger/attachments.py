"""This module stores the voice samples, terms and rules of a job or a batch until it has succeeded."""

import json
from collections import OrderedDict
from collections.abc import Collection, Mapping
from threading import Lock
from typing import Any, Literal

import sqlalchemy as sa

from stenopool.errors import StenopoolError
from stenopool.ledger.database import Transaction
from stenopool.ledger.schema import attachments, jobs
from stenopool.options import JobOptions
from stenopool.pipeline.attachments import reference_in
from stenopool.text.spelling import Spelling

Owner = Literal["job_id", "batch_id", "watch_id"]

_MAX_CACHED_SPELLINGS = 16
# Every commit of windows applies its job's spelling rules. Indexing thousands takes longer than the commit.
_spellings: OrderedDict[str, Spelling] = OrderedDict()
_spellings_lock = Lock()


def add_attachments(tx: Transaction, owner: Owner, owner_id: str, contents: Mapping[str, bytes]) -> None:
    for reference, content in contents.items():
        tx.sql.execute(attachments.insert(), {owner: owner_id, "reference": reference, "content": content})


def delete_attachments(tx: Transaction, owner: Owner, owner_ids: Collection[str]) -> None:
    if owner_ids:
        tx.sql.execute(attachments.delete().where(attachments.c[owner].in_(owner_ids)))


def read_attachments(sql: sa.Connection, job_id: str, references: Collection[str]) -> dict[str, bytes]:
    """Return the attachments that belong to the job or its batch. A reference to any other finds nothing."""
    return dict(sql.execute(_select(job_id, references, attachments.c.content)).all())


def read_phrases(sql: sa.Connection, job_id: str, phrases: Collection[str], param: str) -> Any:
    """Return a job's terms or its spelling rules, whether its options hold them or only their reference."""
    if not (reference := reference_in(phrases)):
        return phrases
    if not (found := read_attachments(sql, job_id, [reference])):
        raise missing_attachment(param)
    return json.loads(found[reference])


def spelling_of(sql: sa.Connection, job_id: str, options: JobOptions) -> Spelling | None:
    if not (reference := reference_in(options.spelling)):
        return Spelling(options.spelling) if options.spelling else None
    if not sql.execute(_select(job_id, [reference])).first():
        raise missing_attachment("spelling")
    with _spellings_lock:
        if reference not in _spellings:
            _spellings[reference] = Spelling(read_phrases(sql, job_id, options.spelling, "spelling"))
        _spellings.move_to_end(reference)
        if len(_spellings) > _MAX_CACHED_SPELLINGS:
            _spellings.popitem(last=False)
        return _spellings[reference]


def missing_attachment(param: str) -> StenopoolError:
    message = f"{param}: this only stands for an earlier job's list. Send the list itself."
    return StenopoolError("invalid_option", message, param)


def _select(job_id: str, references: Collection[str], *more: sa.ColumnElement[Any]) -> sa.Select[Any, Any]:
    its_batch = sa.select(jobs.c.batch_id).where(jobs.c.id == job_id).scalar_subquery()
    owned = (attachments.c.job_id == job_id) | (attachments.c.batch_id == its_batch)
    return sa.select(attachments.c.reference, *more).where(owned, attachments.c.reference.in_(references))
