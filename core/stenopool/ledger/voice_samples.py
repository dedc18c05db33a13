"""This module keeps voice samples apart from the options, so that no reply or claim ever carries one."""

from collections.abc import Mapping
from typing import Literal

import sqlalchemy as sa

from stenopool.ledger.database import Transaction
from stenopool.ledger.schema import jobs, voice_samples
from stenopool.options import JobOptions
from stenopool.parsing.speakers import inline_audio, stored_reference

Owner = Literal["job_id", "batch_id"]


def add_samples(tx: Transaction, owner: Owner, options_by_id: Mapping[str, JobOptions]) -> None:
    for owner_id, options in options_by_id.items():
        for sample in set(options.known_speakers.values()):
            if audio := inline_audio(sample):
                row = {owner: owner_id, "reference": stored_reference(sample), "audio": audio}
                tx.sql.execute(voice_samples.insert(), row)


def delete_samples(tx: Transaction, owner: Owner, owner_id: str) -> None:
    tx.sql.execute(voice_samples.delete().where(voice_samples.c[owner] == owner_id))


def read_samples(sql: sa.Connection, job_id: str) -> dict[str, bytes]:
    """Return the samples of the job and of its batch, by their references. No other's can be reached."""
    its_batch = sa.select(jobs.c.batch_id).where(jobs.c.id == job_id).scalar_subquery()
    owned = (voice_samples.c.job_id == job_id) | (voice_samples.c.batch_id == its_batch)
    return dict(sql.execute(sa.select(*voice_samples.c["reference", "audio"]).where(owned)).all())
