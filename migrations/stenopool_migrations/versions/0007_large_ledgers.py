"""This migration keeps a large ledger quick to read, and records lost workers and outages."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"
oldest_compatible = "0001"

indexes = {
    "steps_by_due_time": "steps (kind, tenant, ready_at) WHERE state = 'waiting'",
    "jobs_by_tenant_and_state": "jobs (tenant, state, id)",
    "jobs_by_batch_and_state": "jobs (batch_id, state, id) WHERE batch_id IS NOT NULL",
    "jobs_by_error": "jobs (error_code, id) WHERE error_code IS NOT NULL",
    "jobs_by_tenant_and_error": "jobs (tenant, error_code, id) WHERE error_code IS NOT NULL",
    "jobs_by_batch_and_error": "jobs (batch_id, error_code, id) WHERE error_code IS NOT NULL",
    "jobs_by_creation": "jobs (created_at, id)",
    "jobs_in_outage": "jobs (batch_id) WHERE outage IS NOT NULL",
    "webhooks_by_state": "webhooks (state, id)",
    "webhooks_by_tenant_and_state": "webhooks (tenant, state, id)",
    "batches_by_tenant": "batches (tenant, id)",
    "batches_by_state": "batches (state, id)",
    "batches_by_end": "batches (finished_at)",
}
postgres_indexes = {"jobs_by_name": "jobs USING gin (trigrams(name_and_folders(name, source)))"}

# These need no extension, which not every owner of a database may install.
_FUNCTIONS = [
    """CREATE FUNCTION name_and_folders(name text, source text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT lower(name || ' ' || coalesce(substring(source FROM '://[^/"]*/([^"?]*)'), '')) $$""",
    """CREATE FUNCTION trigrams(words text) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1000 AS $$
    DECLARE found text[] := '{}';
    BEGIN
        FOR place IN 1 .. length(words) LOOP found[place] := substr(words, place, 3); END LOOP;
        RETURN array_to_tsvector(found);
    END $$""",
]

_KEY = "batch_id, tenant, state, model, error_code"
_SUMS = ("jobs", "left_ms", "guessed_ms", "undiarized_ms")
_SECONDS = """CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END"""
_LEFT = f"CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN {_SECONDS} < 1 THEN 1 ELSE {_SECONDS} END"
_GUESSED = f"CASE WHEN expected_samples > 0 THEN 0 ELSE {_LEFT} END"
_UNDIARIZED = f"coalesce(undiarized_samples / 16000.0 + CASE WHEN prepared THEN 0 ELSE {_SECONDS} END, 0)"
_READ_COLUMNS = f"{_KEY}, size, prepared, progress, expected_samples, unread_samples, undiarized_samples"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("outage", sa.Text))
    op.add_column("steps", sa.Column("lost_leases", sa.Integer, nullable=False, server_default="0"))
    op.add_column("steps", sa.Column("lost_by", sa.Text))
    op.create_table("write_checks", sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False))
    op.execute("INSERT INTO write_checks VALUES (CURRENT_TIMESTAMP)")
    op.create_table(
        "job_totals",
        *(sa.Column(name, sa.Text, nullable=False) for name in _KEY.split(", ")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _SUMS),
    )
    op.create_index("job_totals_by_owner", "job_totals", ["batch_id", "tenant"])
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    # Triggers keep the totals, so that they stay right while release 0.1.0 writes too.
    statements = _sqlite_triggers() if on_sqlite else [*_FUNCTIONS, *_postgres_triggers()]
    for statement in [*statements, f"INSERT INTO job_totals {_changes(('jobs', 1))}"]:
        op.execute(sa.DDL(statement.replace("%", "%%")))  # type: ignore[no-untyped-call]


def _changes(*signed_rows: tuple[str, int]) -> str:
    """Return a query for what the totals gain by these rows of jobs, each added or taken away."""
    parts = []
    for rows, sign in signed_rows:
        times = [f"{sign} * CAST(round(1000 * ({s})) AS bigint)" for s in (_LEFT, _GUESSED, _UNDIARIZED)]
        parts += [
            f"SELECT '' AS batch_id, tenant, state, model, '' AS error_code, {sign} AS jobs, {times[0]} AS "
            f"left_ms, {times[1]} AS guessed_ms, {times[2]} AS undiarized_ms "
            f"FROM {rows} WHERE state = 'queued'",
            f"SELECT '', tenant, state, '', error_code, {sign}, 0, 0, 0 FROM {rows} WHERE state = 'failed'",
            f"SELECT batch_id, tenant, state, '', error_code, {sign}, 0, 0, 0 FROM {rows} "
            "WHERE state = 'failed' AND batch_id IS NOT NULL",
        ]
    sums = ", ".join(f"sum({name}) AS {name}" for name in _SUMS)
    matters = " OR ".join(f"sum({name}) != 0" for name in _SUMS)
    return (
        f"SELECT {_KEY}, {sums} FROM ({' UNION ALL '.join(parts)}) AS each GROUP BY {_KEY} HAVING {matters}"
    )


_SIDES = {"INSERT": [("new", 1)], "UPDATE": [("new", 1), ("old", -1)], "DELETE": [("old", -1)]}
_SAME_KEY = " AND ".join(f"job_totals.{name} = change.{name}" for name in _KEY.split(", "))
_ADD_CHANGE = ", ".join(f"{name} = job_totals.{name} + change.{name}" for name in _SUMS)
_OF_CHANGE = ", ".join(f"change.{name}" for name in (*_KEY.split(", "), *_SUMS))
_IS_EMPTY = " AND ".join(f"job_totals.{name} = 0" for name in _SUMS)


def _postgres_triggers() -> list[str]:
    """A change goes to any row of its key that is not locked, or else to a new one, so no writer waits."""
    statements = []
    for event, sides in _SIDES.items():
        name = f"total_jobs_on_{event.lower()}"
        tables = " ".join(f"{side} TABLE AS {side}_jobs" for side, _ in sides)
        statements += [
            f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE change record; place tid;
            BEGIN
                FOR change IN {_changes(*((f"{side}_jobs", sign) for side, sign in sides))} LOOP
                    SELECT ctid INTO place FROM job_totals WHERE {_SAME_KEY} LIMIT 1 FOR UPDATE SKIP LOCKED;
                    UPDATE job_totals SET {_ADD_CHANGE} WHERE ctid = place RETURNING ctid INTO place;
                    IF FOUND THEN DELETE FROM job_totals WHERE ctid = place AND {_IS_EMPTY};
                    ELSE INSERT INTO job_totals VALUES ({_OF_CHANGE});
                    END IF;
                END LOOP;
                RETURN NULL;
            END $$""",
            f"CREATE TRIGGER {name} AFTER {event} ON jobs REFERENCING {tables} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION {name}()",
        ]
    return statements


def _sqlite_triggers() -> list[str]:
    """SQLite has one writer, so each key has one row."""
    statements = []
    for event, sides in _SIDES.items():
        rows = [
            (f"(SELECT {', '.join(f'{side}.{name} AS {name}' for name in _READ_COLUMNS.split(', '))})", sign)
            for side, sign in sides
        ]
        change = f"({_changes(*rows)}) AS change"
        counted = " OR ".join(f"{side}.state IN ('queued', 'failed')" for side, _ in sides)
        statements.append(
            f"""CREATE TRIGGER total_jobs_on_{event.lower()} AFTER {event} ON jobs WHEN {counted} BEGIN
            UPDATE job_totals SET {_ADD_CHANGE} FROM {change} WHERE {_SAME_KEY};
            INSERT INTO job_totals SELECT * FROM {change}
                WHERE NOT EXISTS (SELECT 1 FROM job_totals WHERE {_SAME_KEY});
            DELETE FROM job_totals WHERE batch_id IN ('', {sides[0][0]}.batch_id) AND {_IS_EMPTY};
            END"""
        )
    return statements
