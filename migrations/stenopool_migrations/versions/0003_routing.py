"""This migration adds what `model=auto` needs, and the tokenizers that the API counts prompts with."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"
oldest_compatible = "0001"


def upgrade() -> None:
    for table in ("jobs", "batches"):
        op.add_column(table, sa.Column("routing", sa.Text))
    op.create_table(
        "tokenizers",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("definition", sa.Text, nullable=False),
    )
