"""This migration adds speakers, and what a job keeps until it is finalized."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"
oldest_compatible = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("undiarized_samples", sa.BigInteger))
    op.add_column("jobs", sa.Column("finalized_phrases", sa.Integer))
    op.add_column("segments", sa.Column("speaker", sa.Text))
    for table, columns in {
        "phrases": [sa.Column("phrase", sa.Text, nullable=False)],
        "voices": [sa.Column("voices", sa.Text, nullable=False)],
        "speakers": [sa.Column("speaker", sa.Text, nullable=False)],
    }.items():
        job_id = _owner("job_id", "jobs", primary_key=True)
        op.create_table(table, job_id, sa.Column("id", sa.Integer, primary_key=True), *columns)
    op.create_table(
        "attachments",
        _owner("job_id", "jobs"),
        _owner("batch_id", "batches"),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_index("attachments_by_job", "attachments", ["job_id"])
    op.create_index("attachments_by_batch", "attachments", ["batch_id"])


def _owner(name: str, table: str, *, primary_key: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=primary_key)
