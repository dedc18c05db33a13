"""The ledger's tables. Only the migrations create them, and a test holds the two equal."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from stenopool.block import Checkpoint
from stenopool.job import Role
from stenopool.options import JobOptions
from stenopool.sources import Source
from stenopool.stitch import Stitch
from stenopool.transcript import Notice, Word
from stenopool.window import Reading, Window


class Json(sa.TypeDecorator[Any]):
    """A typed value as JSON text. JSONB would refuse the NUL that users' own JSON may hold."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _required(name: str, kind: Any, *extra: Any, **settings: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *extra, nullable=False, **settings)


def _job_id(**settings: Any) -> sa.Column[Any]:
    return _required("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), **settings)


def _partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

metadata = sa.MetaData()

jobs = sa.Table(
    "jobs",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("name", sa.Text),
    _required("source", Json(Source)),
    _required("model", sa.Text),
    _required("options", Json(JobOptions)),
    _required("short", sa.Boolean),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    _required("state", sa.Text),
    sa.Column("error_code", sa.Text),
    sa.Column("error_message", sa.Text),
    _required("warnings", Json(list[Notice])),
    sa.Column("language", sa.Text),
    _required("run", sa.Integer),  # Counts retries.
    _required("checkpoint", Json(Checkpoint)),
    _required("prepared", sa.Boolean),
    _required("expected_samples", sa.BigInteger),
    _required("unread_samples", sa.BigInteger),  # In windows that are not done.
    _required("stitched", sa.Integer),  # Windows.
    _required("stitch", Json(Stitch)),
    _required("next_turn", sa.BigInteger),
    _required("progress", sa.Double),
    _required("pace", Json(list[tuple[float, float]])),  # Up to two recent marks: Unix time and progress.
    sa.Column("awaited_until", Moment),  # If set, the job is cancelled then.
    _required("created_at", Moment),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
    sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", "jobs_state"),
    sa.CheckConstraint("(state IN ('queued', 'running')) = (finished_at IS NULL)", "jobs_end_has_time"),
    sa.CheckConstraint("(state = 'failed') = (error_code IS NOT NULL)", "jobs_failure_has_code"),
    sa.CheckConstraint("(state = 'succeeded') = (progress = 1)", "jobs_whole_only_at_success"),
    sa.UniqueConstraint("tenant", "idempotency_key", name="jobs_idempotency"),
    sa.Index("jobs_by_state", "state", "id"),
    sa.Index("jobs_by_end", "finished_at"),
    _partial_index("jobs_awaited", "awaited_until", where="awaited_until IS NOT NULL"),
)

steps = sa.Table(
    "steps",
    metadata,
    _required("id", _Serial, primary_key=True),
    _job_id(),
    _required("role", sa.Text),
    _required("number", sa.Integer),  # Of the window; for other roles, of the run.
    _required("state", sa.Text),
    # Copied from the job, so that one index gives the order of claims.
    _required("model", sa.Text),
    _required("short", sa.Boolean),
    _required("rank", sa.Integer),  # The priority, negated.
    _required("tenant", sa.Text),
    _required("turn", sa.BigInteger),
    _required("ready_at", Moment),
    _required("token", sa.Integer),
    _required("attempts", sa.Integer),
    _required("setbacks", sa.Integer),  # Sets the back-off. Unlike attempts, it counts outages.
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", Moment),
    sa.Column("window", Json(Window)),
    sa.Column("reading", Json(Reading)),  # Only while it waits for an earlier window.
    sa.Column("done_at", Moment),
    sa.CheckConstraint("role IN ('prepare', 'transcribe', 'deliver')", "steps_role"),
    sa.CheckConstraint("state IN ('held', 'waiting', 'leased', 'done')", "steps_state"),
    sa.CheckConstraint("(state = 'leased') = (lease_until IS NOT NULL)", "steps_lease_has_end"),
    sa.UniqueConstraint("job_id", "role", "number", name="steps_once"),
    _partial_index(
        "steps_in_turn",
        "role",
        "model",
        "short",
        "rank",
        "tenant",
        "turn",
        "ready_at",
        "id",
        where="state = 'waiting'",
    ),
    _partial_index("steps_leased", "lease_until", where="state = 'leased'"),
    _partial_index("steps_parked", "worker", where="state = 'waiting' AND worker IS NOT NULL"),
    _partial_index("steps_read_early", "job_id", where="reading IS NOT NULL"),
    sqlite_autoincrement=True,  # A reused id could revive a stale claim.
)

segments = sa.Table(
    "segments",
    metadata,
    _job_id(primary_key=True),
    _required("id", sa.Integer, primary_key=True),
    _required("start", sa.Double),
    _required("end", sa.Double),
    _required("text", sa.Text),
    _required("language", sa.Text),
    sa.Column("channel", sa.Integer),
    _required("words", Json(list[Word])),
    _required("tokens", Json(list[int])),
    _required("avg_logprob", sa.Double),
    _required("no_speech_prob", sa.Double),
    _required("compression_ratio", sa.Double),
    _required("temperature", sa.Double),
)

attempts = sa.Table(
    "attempts",
    metadata,
    _required("id", _Serial, primary_key=True),
    _job_id(),
    _required("role", sa.Text),
    sa.Column("window", sa.Integer),
    _required("worker", sa.Text),
    _required("cause", sa.Text),
    _required("message", sa.Text),
    _required("counted", sa.Boolean),
    _required("ended_at", Moment),
    sa.Index("attempts_by_job", "job_id", "id"),
)

workers = sa.Table(
    "workers",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("roles", Json(list[Role])),
    sa.Column("model", sa.Text),
    sa.Column("device", sa.Text),
    _required("started_at", Moment),
    _required("seen_at", Moment),
    _required("alive_until", Moment),
)

# Literals, because a partial index serves only a query whose condition the planner can see.
IS_WAITING = steps.c.state == sa.literal_column("'waiting'")
IS_LEASED = steps.c.state == sa.literal_column("'leased'")
