"""This migration adds redactions, edits and revisions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"
oldest_compatible = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("redacted_audio", sa.Text))
    for name in ("revision", "exported_revision"):
        op.add_column("jobs", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    _create_numbered("redactions", sa.Column("span", sa.Text, nullable=False))
    _create_numbered(
        "revisions",
        sa.Column("key_id", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("edits", sa.Text, nullable=False),
        sa.Column("changed_segments", sa.Integer, nullable=False),
        sa.Column("speaker_names", sa.Text, nullable=False),
    )
    scores = ("avg_logprob", "no_speech_prob", "compression_ratio", "temperature")
    _create_numbered(
        "edited_segments",
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("superseded_in", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("start", "end")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("text", "language", "words", "tokens")),
        sa.Column("channel", sa.Integer),
        *(sa.Column(name, sa.Double) for name in scores),
        sa.Column("speaker", sa.Text),
    )
    op.create_index("edited_segments_in_force", "edited_segments", ["job_id", "superseded_in", "id"])


def _create_numbered(table: str, *columns: sa.Column[Any]) -> None:
    job_id = sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    op.create_table(table, job_id, sa.Column("id", sa.Integer, primary_key=True), *columns)
