"""This migration moves each job's and batch's options into one column, and adds the speaker library.

On schema 0007, a row that used a newer option has all its options in `full_options`, and only some of them
in `options`. A trigger converts the rows that the code of that schema goes on inserting during an upgrade.
"""

import sqlalchemy as sa
from alembic import op

from stenopool.ledger.database import Database

revision = "0008"
down_revision = "0007"
oldest_compatible = "0007"
indexes = {"steps_of_speakers": "steps (speaker_id) WHERE speaker_id IS NOT NULL"}

_TABLES = ("jobs", "batches")  # A commit locks them in this order.
_PAGE = 1000
_OLD_OWNERS, _OWNERS = "job_id, batch_id, webhook_id", "job_id, batch_id, webhook_id, speaker_id"
_MOVE = "SET options = full_options, full_options = NULL"
_FUNCTION = """CREATE FUNCTION move_full_options() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN new.options := new.full_options; new.full_options := NULL; RETURN new; END $$"""


def before_upgrade(database: Database) -> None:
    """Convert the rows a page at a time, so that the upgrade itself holds up writes only for a few."""
    for name in _TABLES:
        table, after = sa.table(name, *map(sa.column, ("id", "options", "full_options"))), ""
        due = sa.select(table.c.id).where(table.c.full_options.is_not(None)).order_by(table.c.id).limit(_PAGE)
        while True:
            with database.writing() as tx:
                page = due.where(table.c.id > after).with_for_update(key_share=True, skip_locked=True)
                if not (ids := tx.sql.scalars(page).all()):
                    break
                moved = table.update().values(options=table.c.full_options, full_options=None)
                tx.sql.execute(moved.where(table.c.id.in_(ids)))
                after = ids[-1]


def upgrade() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    if not on_sqlite:
        op.execute(_FUNCTION)
    for table in _TABLES:
        time, action = "BEFORE", "EXECUTE FUNCTION move_full_options()"
        if on_sqlite:
            time, action = "AFTER", f"BEGIN UPDATE {table} {_MOVE} WHERE id = new.id; END"
        op.execute(
            f"CREATE TRIGGER move_options_of_{table} {time} INSERT ON {table} "
            f"FOR EACH ROW WHEN (new.full_options IS NOT NULL) {action}"
        )
        op.execute(f"UPDATE {table} {_MOVE} WHERE full_options IS NOT NULL")
    for table in ("segments", "edited_segments"):
        op.add_column(table, sa.Column("model", sa.Text))
    op.add_column("jobs", sa.Column("holds_request_audio", sa.Boolean))
    holding = sa.text("holds_request_audio")
    op.create_index(
        "jobs_with_request_audio", "jobs", ["finished_at"], postgresql_where=holding, sqlite_where=holding
    )
    _add_library()
    _let_steps_have_further_owners(on_sqlite)


def _add_library() -> None:
    op.create_table(
        "library",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("voiceprint", sa.LargeBinary),
        sa.Column("model", sa.Text),
        sa.Column("speech_seconds", sa.Double),
        sa.Column("error", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("tenant", "idempotency_key", name="library_idempotency"),
    )
    op.create_index("library_by_tenant", "library", ["tenant", "id"])


def _let_steps_have_further_owners(on_sqlite: bool) -> None:
    op.add_column("steps", sa.Column("speaker_id", sa.Text))
    key = "FOREIGN KEY(speaker_id) REFERENCES library (id) ON DELETE CASCADE"
    if not on_sqlite:  # Every row passed the stricter check, so none needs to be read.
        op.execute(
            f"ALTER TABLE steps DROP CONSTRAINT steps_have_owners, ADD {key} NOT VALID, "
            f"ADD CONSTRAINT steps_have_owners CHECK (COALESCE({_OWNERS}) IS NOT NULL) NOT VALID"
        )
        return
    # SQLite changes a check only by making the table anew.
    definitions = (
        "SELECT sql FROM sqlite_master WHERE tbl_name = 'steps' AND sql IS NOT NULL ORDER BY type DESC"
    )
    table, *indexes = op.get_bind().scalars(sa.text(definitions))
    for statement in [
        "ALTER TABLE steps RENAME TO old_steps",
        table.replace(_OLD_OWNERS, _OWNERS).removesuffix(")") + f", {key})",
        "INSERT INTO sqlite_sequence SELECT 'steps', seq FROM sqlite_sequence WHERE name = 'old_steps'",
        "INSERT INTO steps SELECT * FROM old_steps",
        "DROP TABLE old_steps",
        *indexes,
    ]:
        op.get_bind().exec_driver_sql(statement)
