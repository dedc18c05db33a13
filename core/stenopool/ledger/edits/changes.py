"""This module finds the segments that may differ between two revisions, so a reader can skip the rest."""

from dataclasses import replace

import sqlalchemy as sa

from stenopool.ledger.edits.erasure import ids_near
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.schema import edited_segments, revisions
from stenopool.parsing.times import MAX_SECONDS


def changed_ids(stored: StoredRevision, since: int) -> set[int]:
    sql, job_id = stored.sql, stored.job_id
    if stored.single_segment:
        return {1} if since < stored.number else set()
    edited, between = edited_segments.c, (since + 1, stored.number)
    ids = set(
        sql.scalars(sa.select(edited.id).filter_by(job_id=job_id).where(edited.revision.between(*between)))
    )
    # A redaction overwrites segments where they are, and renaming a speaker rewrites no segment.
    log = sa.select(revisions.c.edits).filter_by(job_id=job_id).where(revisions.c.id.between(*between))
    for edit in [edit for edits in sql.scalars(log) for edit in edits if edit["op"] == "redact"]:
        ids.update(sql.scalars(ids_near(job_id, edit.get("start", 0), edit.get("end", MAX_SECONDS))))
    old, new = replace(stored, number=since).speaker_names().names, stored.speaker_names().names
    renamed = {label for label in old | new if old.get(label) != new.get(label)}
    return ids | stored.ids_of_labels(renamed) if renamed else ids
