"""This migration moves each job's and batch's options into one column, and adds tables for new features.

On schema 0007, a row that used a newer option has all its options in `full_options`, and only some of them
in `options`. A trigger converts the rows that the code of that schema goes on inserting during an upgrade.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from stenopool.ledger.database import Database

revision = "0008"
down_revision = "0007"
oldest_compatible = "0007"
indexes = {
    "steps_of_speakers": "steps (speaker_id) WHERE speaker_id IS NOT NULL",
    "steps_of_watches": "steps (watch_id) WHERE watch_id IS NOT NULL",
    "jobs_with_stored_audio": "jobs (tenant, stored_bytes) WHERE stored_bytes > 0",
    "entries_unchanged": "entries (job_id) WHERE skipped = 'unchanged'",
    "batches_by_watch": "batches (watch_id, state, id) WHERE watch_id IS NOT NULL",
    "attachments_by_watch": "attachments (watch_id) WHERE watch_id IS NOT NULL",
}
# The code of schema 0007 uses `jobs_by_name`, so the next release drops that.
postgres_indexes = {"jobs_by_bare_name": "jobs USING gin (trigrams(bare(name_and_folders(name, source))))"}

_TABLES = ("jobs", "batches")  # A commit locks them in this order.
_PAGE = 1000
_OLD_OWNERS, _OWNERS = "job_id, batch_id, webhook_id", "job_id, batch_id, webhook_id, speaker_id, watch_id"
_MOVE = "SET options = full_options, full_options = NULL"
_FUNCTION = """CREATE FUNCTION move_full_options() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN new.options := new.full_options; new.full_options := NULL; RETURN new; END $$"""
# Only a database in UTF-8 can take accents apart from their letters.
_BARE = r"""CREATE FUNCTION bare(words text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN words ~ '^[ -~]*$' OR current_setting('server_encoding') != 'UTF8' THEN lower(words)
    ELSE lower(regexp_replace(normalize(words, NFD), '[\u0300-\u036f]', '', 'g')) END $$"""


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
    # The usage of older jobs is summed before any table is locked, and that of the rest under the lock.
    lately = datetime.now(UTC) - timedelta(hours=1)
    _add_usage(on_sqlite, ended_before=lately)
    if not on_sqlite:
        op.execute(_FUNCTION)
        op.execute(_BARE)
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
    _keep_usage(on_sqlite, ended_since=lately)
    _add_library()
    _add_watches()
    _add_insights()
    _add_audit_trail_and_logins()
    op.add_column("jobs", sa.Column("trace_context", sa.Text))
    op.add_column("jobs", sa.Column("stored_bytes", sa.BigInteger))
    for name in ("expires_at", "last_used_at"):
        op.add_column("keys", sa.Column(name, sa.DateTime(timezone=True)))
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


def _required(name: str, kind: Any, *more: Any, **settings: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, **settings)


def _add_watches() -> None:
    op.create_table(
        "watches",
        _required("id", sa.Text, primary_key=True),
        *(
            _required(name, sa.Text)
            for name in ("tenant", "prefix", "model", "options", "selection", "cursor")
        ),
        *(
            sa.Column(n, sa.Text)
            for n in ("routing", "idempotency_key", "fingerprint", "error", "last_batch_id")
        ),
        _required("every_seconds", sa.Double),
        _required("failed_looks", sa.Integer),
        _required("recordings", sa.BigInteger),
        sa.Column("last_looked_at", sa.DateTime(timezone=True)),
        _required("created_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("tenant", "idempotency_key", name="watches_idempotency"),
    )
    op.create_index("watches_by_tenant", "watches", ["tenant", "id"])
    op.create_table(
        "watched_objects",
        _required("watch_id", sa.Text, sa.ForeignKey("watches.id", ondelete="CASCADE"), primary_key=True),
        _required("object", sa.Text, primary_key=True),
        _required("version", sa.Text),
    )
    op.add_column("batches", sa.Column("watch_id", sa.Text))
    op.execute("ALTER TABLE attachments ADD COLUMN watch_id TEXT REFERENCES watches (id) ON DELETE CASCADE")


def _add_insights() -> None:
    op.create_table(
        "insights",
        _required("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        _required("kind", sa.Text, primary_key=True),
        _required("revision", sa.Integer),
        _required("content", sa.Text),
    )


def _add_usage(on_sqlite: bool, ended_before: datetime) -> None:
    op.create_table(
        "usage",
        _required("tenant", sa.Text),
        _required("day", sa.Date),
        _required("model", sa.Text),
        _required("jobs", sa.BigInteger),
        _required("audio_seconds", sa.Double),
    )
    op.create_index("usage_by_tenant", "usage", ["tenant", "day"])
    _count_usage(on_sqlite, "finished_at < :moment", ended_before)


def _keep_usage(on_sqlite: bool, ended_since: datetime) -> None:
    """A trigger also counts what the last release's workers finish. It never waits for a locked row."""
    day = _day(on_sqlite, "COALESCE(new.finished_at, new.created_at)")
    same = f"tenant = new.tenant AND day = {day} AND model = new.model"
    jobs, seconds = "CAST(old.metered_seconds = 0 AS integer)", "new.metered_seconds - old.metered_seconds"
    update = f"UPDATE usage SET jobs = jobs + {jobs}, audio_seconds = audio_seconds + {seconds}"
    insert = f"INSERT INTO usage SELECT new.tenant, {day}, new.model, {jobs}, {seconds}"
    first = f"(SELECT rowid FROM usage WHERE {same})"
    action = f"BEGIN {update} WHERE rowid = {first}; {insert} WHERE {first} IS NULL; END"
    if not on_sqlite:
        action = "EXECUTE FUNCTION add_usage()"
        op.execute(
            f"""CREATE FUNCTION add_usage() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE place tid;
            BEGIN
                SELECT ctid INTO place FROM usage WHERE {same} LIMIT 1 FOR UPDATE SKIP LOCKED;
                {update} WHERE ctid = place;
                IF NOT FOUND THEN {insert}; END IF;
                RETURN NULL;
            END $$"""
        )
    op.execute(
        "CREATE TRIGGER add_usage AFTER UPDATE OF metered_seconds ON jobs "
        f"FOR EACH ROW WHEN (new.metered_seconds > old.metered_seconds) {action}"
    )
    _count_usage(on_sqlite, "(finished_at >= :moment OR finished_at IS NULL)", ended_since)


def _count_usage(on_sqlite: bool, condition: str, moment: datetime) -> None:
    day = _day(on_sqlite, "COALESCE(finished_at, created_at)")
    counting = sa.text(
        f"INSERT INTO usage SELECT tenant, {day}, model, count(*), sum(metered_seconds) FROM jobs "
        f"WHERE metered_seconds > 0 AND {condition} GROUP BY 1, 2, 3"
    )
    op.execute(counting.bindparams(sa.bindparam("moment", moment, sa.DateTime(timezone=True))))


def _day(on_sqlite: bool, moment: str) -> str:
    return f"date({moment})" if on_sqlite else f"CAST({moment} AT TIME ZONE 'UTC' AS date)"


def _add_audit_trail_and_logins() -> None:
    op.create_table(
        "audit",
        _required("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _required("time", sa.DateTime(timezone=True)),
        *(_required(name, sa.Text) for name in ("actor", "tenant", "action")),
        *(sa.Column(name, sa.Text) for name in ("job", "target", "address")),
    )
    op.create_index("audit_by_time", "audit", ["time", "id"])
    for name in ("tenant", "job", "actor"):
        op.create_index(f"audit_by_{name}", "audit", [name, "time", "id"])
    op.create_table(
        "logins",
        _required("digest", sa.Text, primary_key=True),
        _required("actor", sa.Text),
        _required("claim_values", sa.Text),
        _required("expires_at", sa.DateTime(timezone=True)),
    )


def _let_steps_have_further_owners(on_sqlite: bool) -> None:
    keys = []
    for column, owner in {"speaker_id": "library", "watch_id": "watches"}.items():
        op.add_column("steps", sa.Column(column, sa.Text))
        keys.append(f"FOREIGN KEY({column}) REFERENCES {owner} (id) ON DELETE CASCADE")
    if not on_sqlite:  # Every row passed the stricter check, so none needs to be read.
        op.execute(
            "ALTER TABLE steps DROP CONSTRAINT steps_have_owners, "
            f"ADD {keys[0]} NOT VALID, ADD {keys[1]} NOT VALID, "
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
        table.replace(_OLD_OWNERS, _OWNERS).removesuffix(")") + f", {', '.join(keys)})",
        "INSERT INTO sqlite_sequence SELECT 'steps', seq FROM sqlite_sequence WHERE name = 'old_steps'",
        "INSERT INTO steps SELECT * FROM old_steps",
        "DROP TABLE old_steps",
        *indexes,
    ]:
        op.get_bind().exec_driver_sql(statement)
