"""This migration prepares the ledger for new kinds of step, new engines and new options."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"
oldest_compatible = "0001"


def upgrade() -> None:
    # The tables are changed in the order in which a commit locks them.
    _add_options("jobs")
    _allow_any_kind_of_step()
    with op.batch_alter_table("segments") as segments:
        for score in ("avg_logprob", "no_speech_prob", "compression_ratio", "temperature"):
            segments.alter_column(score, nullable=True)
    _add_options("batches")
    op.add_column("workers", _feature_level())
    op.create_table(
        "schema_compatibility",
        sa.Column("revision", sa.Text, primary_key=True),
        sa.Column("oldest_compatible", sa.Text, nullable=False),
    )


def _feature_level() -> sa.Column[int]:
    return sa.Column("feature_level", sa.Integer, nullable=False, server_default="1")


def _add_options(table: str) -> None:
    op.add_column(table, sa.Column("full_options", sa.Text))
    op.add_column(table, _feature_level())


def _allow_any_kind_of_step() -> None:
    sql = op.get_bind()
    on_sqlite = sql.dialect.name == "sqlite"
    # SQLite copies the table, and would then hand out the ids of deleted steps again.
    last_id = (
        sql.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'steps'")) if on_sqlite else None
    )
    with op.batch_alter_table("steps", table_kwargs={"sqlite_autoincrement": True}) as steps:
        steps.drop_constraint("steps_kind", type_="check")
        steps.drop_constraint("steps_have_owners", type_="check")
        # The rows passed a stricter check before, so Postgres need not read them all under its lock.
        has_owner = "COALESCE(job_id, batch_id, webhook_id) IS NOT NULL"
        steps.create_check_constraint("steps_have_owners", has_owner, postgresql_not_valid=True)
    if last_id:
        sql.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = 'steps'"))
        sql.execute(sa.text("INSERT INTO sqlite_sequence VALUES ('steps', :id)"), {"id": last_id})
