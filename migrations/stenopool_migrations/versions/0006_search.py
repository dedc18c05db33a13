"""This migration adds the search index, and what lets a batch export an earlier batch's transcripts."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "0006"
down_revision = "0005"
oldest_compatible = "0001"

indexes = {
    "jobs_by_transcript": "jobs (transcript_fingerprint) WHERE transcript_fingerprint IS NOT NULL",
    "jobs_unindexed": "jobs (tenant, id) WHERE state = 'succeeded' AND indexed_revision != revision",
}

_ON_POSTGRES = [
    "CREATE INDEX passages_by_lexeme ON passages USING gin (lexemes)",
    # The lexemes are tested far more often than the text is read, so the text leaves a long row first.
    "ALTER TABLE passages ALTER COLUMN lexemes SET STORAGE MAIN",
]
_ON_SQLITE = [
    "CREATE VIRTUAL TABLE passage_index USING fts5"
    "(lexemes, content=passages, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
    "CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN "
    "INSERT INTO passage_index (rowid, lexemes) VALUES (new.id, new.lexemes); END",
    "CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN "
    "INSERT INTO passage_index (passage_index, rowid, lexemes) VALUES ('delete', old.id, old.lexemes); END",
]


def upgrade() -> None:
    op.add_column("jobs", sa.Column("indexed_revision", sa.Integer, nullable=False, server_default="-1"))
    for name in ("transcript_fingerprint", "further_exports"):
        op.add_column("jobs", sa.Column(name, sa.Text))
    for name in ("own_metadata", "own_exports"):
        op.add_column("entries", sa.Column(name, sa.Text))
    op.create_table(
        "passages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("last_segment", sa.Integer, nullable=False),
        sa.Column("lexemes", TSVECTOR().with_variant(sa.Text, "sqlite"), nullable=False),
        sa.Column("passage", sa.Text, nullable=False),
        sa.UniqueConstraint("job_id", "last_segment", name="passages_in_order"),
        sqlite_autoincrement=True,
    )
    for statement in _ON_SQLITE if op.get_bind().dialect.name == "sqlite" else _ON_POSTGRES:
        op.execute(statement)
