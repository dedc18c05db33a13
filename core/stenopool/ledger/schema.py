"""The ledger's tables. Only the migrations create them, and a test holds the two equal."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from stenopool.job import Failure, Role
from stenopool.ledger.batches.counts import BatchCounts, BulkAction
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.window import Window, WindowResult
from stenopool.selection import Selection
from stenopool.storage.sources import Source
from stenopool.tenant import Limits
from stenopool.text.stitch import Stitcher
from stenopool.transcript import Notice, Word
from stenopool.webhook import Delivery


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


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _required(name: str, kind: Any, *extra: Any, **settings: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *extra, nullable=False, **settings)


def _job_id(**settings: Any) -> sa.Column[Any]:
    return _required("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), **settings)


def _owner(name: str, table: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"))


def _partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

metadata = sa.MetaData()

tenants = sa.Table(
    "tenants",
    metadata,
    _required("name", sa.Text, primary_key=True),
    sa.Column("limits", Json(Limits)),
    _required("webhook_secret", sa.Text),
    _required("audio_seconds", sa.Double),
)

keys = sa.Table(
    "keys",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text, sa.ForeignKey("tenants.name")),
    _required("label", sa.Text),
    _required("digest", sa.Text),
    _required("ending", sa.Text),
    _required("created_at", UtcDateTime),
    sa.Column("revoked_at", UtcDateTime),
    sa.UniqueConstraint("digest", name="keys_by_digest"),
)

batches = sa.Table(
    "batches",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("name", sa.Text),
    sa.Column("prefix", sa.Text),
    _required("model", sa.Text),
    _required("options", Json(JobOptions)),
    _required("selection", Json(Selection)),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    _required("state", sa.Text),
    _required("tally", Json(BatchCounts)),
    _required("cursor", sa.Text),
    _required("listed", sa.Boolean),
    sa.Column("failure", Json(Failure)),
    _required("stopped", sa.Boolean),
    sa.Column("sweep", Json(BulkAction)),
    sa.Column("paused_for", sa.Text),
    sa.Column("pace", Json(tuple[float, int])),
    _required("created_at", UtcDateTime),
    sa.Column("started_at", UtcDateTime),
    sa.Column("finished_at", UtcDateTime),
    sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", "batches_state"),
    sa.CheckConstraint("(state IN ('queued', 'running')) = (finished_at IS NULL)", "batches_end_has_time"),
    sa.UniqueConstraint("tenant", "idempotency_key", name="batches_idempotency"),
)

entries = sa.Table(
    "entries",
    metadata,
    _required("batch_id", sa.Text, sa.ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
    _required("number", sa.Integer, primary_key=True),
    _required("source", sa.Text),
    _required("path", sa.Text),
    sa.Column("skipped", sa.Text),
    sa.Column("job_id", sa.Text),  # No foreign key, since an entry outlives its job.
)

# Of the prefixes' objects whose jobs succeeded and were then removed by retention.
expired = sa.Table("expired", metadata, _required("fingerprint", sa.Text, primary_key=True))

jobs = sa.Table(
    "jobs",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    sa.Column("batch_id", sa.Text, sa.ForeignKey("batches.id")),
    _required("name", sa.Text),
    _required("export_path", sa.Text),
    _required("source", Json(Source)),
    sa.Column("size", sa.BigInteger),  # Bytes, if they were known at the submission.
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
    _required("stitch", Json(Stitcher)),
    _required("next_turn", sa.BigInteger),
    _required("progress", sa.Double),
    _required("metered_seconds", sa.Double),  # What its tenant has been charged.
    _required("pace", Json(list[tuple[float, float]])),  # Up to two recent marks: Unix time and progress.
    sa.Column("playback_bytes", sa.BigInteger),  # Once it has been converted for a browser.
    sa.Column("awaited_until", UtcDateTime),  # If set, the job is cancelled then.
    _required("created_at", UtcDateTime),
    sa.Column("started_at", UtcDateTime),
    sa.Column("finished_at", UtcDateTime),
    sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", "jobs_state"),
    sa.CheckConstraint("(state IN ('queued', 'running')) = (finished_at IS NULL)", "jobs_end_has_time"),
    sa.CheckConstraint("(state = 'failed') = (error_code IS NOT NULL)", "jobs_failure_has_code"),
    sa.CheckConstraint("(state = 'succeeded') = (progress = 1)", "jobs_whole_only_at_success"),
    sa.UniqueConstraint("tenant", "idempotency_key", name="jobs_idempotency"),
    sa.Index("jobs_by_state", "state", "id"),
    sa.Index("jobs_by_tenant", "tenant", "id"),
    sa.Index("jobs_by_end", "finished_at"),
    _partial_index("jobs_active", "tenant", where="finished_at IS NULL"),
    _partial_index("jobs_by_batch", "batch_id", "id", where="batch_id IS NOT NULL"),
    _partial_index("jobs_running", "batch_id", where="state = 'running'"),
    _partial_index("jobs_by_fingerprint", "fingerprint", where="batch_id IS NOT NULL"),
    _partial_index("jobs_awaited", "awaited_until", where="awaited_until IS NOT NULL"),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _owner("job_id", "jobs"),
    _owner("batch_id", "batches"),
    _required("type", sa.Text),
    _required("url", sa.Text),
    _required("body", sa.Text),
    _required("state", sa.Text),
    _required("tries", sa.Integer),  # Since it was written or redelivered.
    _required("deliveries", Json(list[Delivery])),
    _required("created_at", UtcDateTime),
    sa.CheckConstraint("state IN ('pending', 'delivered', 'failed')", "webhooks_state"),
    sa.CheckConstraint("(job_id IS NULL) != (batch_id IS NULL)", "webhooks_one_owner"),
    sa.Index("webhooks_by_tenant", "tenant", "id"),
    sa.Index("webhooks_by_job", "job_id"),
    sa.Index("webhooks_by_batch", "batch_id"),
)

steps = sa.Table(
    "steps",
    metadata,
    _required("id", _Serial, primary_key=True),
    _owner("job_id", "jobs"),
    _owner("batch_id", "batches"),
    _owner("webhook_id", "webhooks"),
    _required("kind", sa.Text),
    _required("number", sa.Integer),  # Of the window; for a job's other steps, of the run.
    _required("state", sa.Text),
    # Copied from the job, so that one index gives the order of claims.
    _required("model", sa.Text),
    _required("short", sa.Boolean),
    _required("rank", sa.Integer),  # The priority, negated.
    _required("tenant", sa.Text),
    _required("turn", sa.BigInteger),
    _required("ready_at", UtcDateTime),
    _required("token", sa.Integer),
    _required("attempts", sa.Integer),
    _required("setbacks", sa.Integer),  # Sets the back-off. Unlike attempts, it counts outages.
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", UtcDateTime),
    sa.Column("window", Json(Window)),
    sa.Column("reading", Json(WindowResult)),  # Only while it waits for an earlier window.
    sa.Column("done_at", UtcDateTime),
    sa.CheckConstraint(
        "kind IN ('list', 'fetch', 'prepare', 'convert', 'transcribe', 'export', 'notify', 'clean')",
        "steps_kind",
    ),
    sa.CheckConstraint(
        "CASE kind WHEN 'list' THEN batch_id WHEN 'notify' THEN webhook_id ELSE job_id END IS NOT NULL",
        "steps_have_owners",
    ),
    sa.CheckConstraint("state IN ('held', 'waiting', 'leased', 'done')", "steps_state"),
    sa.CheckConstraint("(state = 'leased') = (lease_until IS NOT NULL)", "steps_lease_has_end"),
    sa.UniqueConstraint("job_id", "kind", "number", name="steps_once"),
    _partial_index(
        "steps_in_turn",
        "kind",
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
    _partial_index("steps_fetched", "model", "rank", where="state = 'waiting' AND turn = -1"),
    _partial_index("steps_of_batches", "batch_id", where="batch_id IS NOT NULL"),
    _partial_index("steps_of_webhooks", "webhook_id", where="webhook_id IS NOT NULL"),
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
    _required("kind", sa.Text),
    sa.Column("window", sa.Integer),
    _required("worker", sa.Text),
    _required("cause", sa.Text),
    _required("message", sa.Text),
    _required("counted", sa.Boolean),
    _required("ended_at", UtcDateTime),
    sa.Index("attempts_by_job", "job_id", "id"),
)

workers = sa.Table(
    "workers",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("roles", Json(list[Role])),
    sa.Column("model", sa.Text),
    sa.Column("device", sa.Text),
    _required("speed", sa.Double),
    _required("started_at", UtcDateTime),
    _required("seen_at", UtcDateTime),
    _required("alive_until", UtcDateTime),
)

# A row for each worker, so that heartbeats share no row to queue on.
throughput = sa.Table(
    "throughput",
    metadata,
    _required("minute", UtcDateTime, primary_key=True),
    _required("worker", sa.Text, primary_key=True),
    _required("audio_seconds", sa.Double),
)

# Literals, because a partial index serves only a query whose condition the planner can see.
IS_WAITING = steps.c.state == sa.literal_column("'waiting'")
IS_RUNNING = jobs.c.state == sa.literal_column("'running'")
IS_ACTIVE = jobs.c.finished_at.is_(None)
IS_DELETED = sa.func.coalesce(sa.type_coerce(batches.c.sweep, sa.Text), "").contains('"delete"')
IS_LEASED = steps.c.state == sa.literal_column("'leased'")
