"""This module defines the ledger's tables. Only the migrations create them, and a test holds the two equal.

A column cannot be renamed while two releases share the database. So a few columns have a `key`, which is
their name in the code.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSVECTOR

from stenopool.insights import Part
from stenopool.job import Failure
from stenopool.ledger.batches.counts import BatchCounts, BulkAction
from stenopool.ledger.column_types import Json, StoredOptions, UtcDateTime
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.enrolment import VoiceSource
from stenopool.pipeline.levels import FIRST_LEVEL
from stenopool.pipeline.redactions import RedactedAudio, RedactedSpan
from stenopool.pipeline.results import Phrase, WindowResult
from stenopool.pipeline.voices import WindowVoices
from stenopool.pipeline.window import Window
from stenopool.search.passages import Passage
from stenopool.segments import Notice, Speaker, Word
from stenopool.selection import Selection
from stenopool.storage.exports import ExportFile
from stenopool.storage.sources import Source
from stenopool.tenant import Limits
from stenopool.text.speaker_names import SpeakerNames
from stenopool.text.stitch import Stitcher
from stenopool.webhook import Delivery


def _required(name: str, kind: Any, *extra: Any, **settings: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *extra, nullable=False, **settings)


def _job_id(**settings: Any) -> sa.Column[Any]:
    return _required("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), **settings)


def _owner(name: str, table: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"))


def _numbered(name: str, *columns: sa.Column[Any]) -> sa.Table:
    """Return a table whose rows are numbered within their job."""
    return sa.Table(
        name, metadata, _job_id(primary_key=True), _required("id", sa.Integer, primary_key=True), *columns
    )


def _partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


def _level() -> sa.Column[Any]:
    return _required("feature_level", sa.Integer, key="level", server_default=str(FIRST_LEVEL))


def _options() -> list[sa.Column[Any]]:
    # Nothing here uses `full_options`. The code of schema 0007 selects it, so the next release drops it.
    return [_required("options", StoredOptions(JobOptions)), sa.Column("full_options", sa.Text), _level()]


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
    sa.Column("expires_at", UtcDateTime),
    sa.Column("last_used_at", UtcDateTime),
    sa.UniqueConstraint("digest", name="keys_by_digest"),
)

# Each row is one browser that someone has signed in to with single sign-on.
logins = sa.Table(
    "logins",
    metadata,
    _required("digest", sa.Text, primary_key=True),
    _required("actor", sa.Text),
    _required("claim_values", Json(list[str])),
    _required("expires_at", UtcDateTime),
)

# These two have no foreign key, since their rows outlive what they speak of.
audit = sa.Table(
    "audit",
    metadata,
    _required("id", _Serial, primary_key=True),
    _required("time", UtcDateTime),
    *(_required(name, sa.Text) for name in ("actor", "tenant", "action")),
    *(sa.Column(name, sa.Text) for name in ("job", "target", "address")),
    sa.Index("audit_by_time", "time", "id"),
    *(sa.Index(f"audit_by_{name}", name, "time", "id") for name in ("tenant", "job", "actor")),
)
# A trigger keeps these sums. A tenant's day and model may have several rows, which add up.
usage = sa.Table(
    "usage",
    metadata,
    _required("tenant", sa.Text),
    _required("day", sa.Date),
    _required("model", sa.Text),
    _required("jobs", sa.BigInteger),
    _required("audio_seconds", sa.Double),
    sa.Index("usage_by_tenant", "tenant", "day"),
)

batches = sa.Table(
    "batches",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("name", sa.Text),
    sa.Column("prefix", sa.Text),
    sa.Column("watch_id", sa.Text),  # No foreign key, since a batch outlives the watch that made it.
    _required("model", sa.Text),
    sa.Column("routing", Json(Routing)),  # The batch's jobs get this routing if their model is `auto`.
    *_options(),
    _required("selection", Json(Selection)),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    _required("state", sa.Text),
    _required("tally", Json(BatchCounts), key="counts"),
    _required("cursor", sa.Text),
    _required("listed", sa.Boolean),
    sa.Column("failure", Json(Failure)),
    _required("stopped", sa.Boolean),
    sa.Column("sweep", Json(BulkAction), key="bulk_action"),
    sa.Column("paused_for", sa.Text),
    sa.Column("pace", Json(tuple[float, int])),
    _required("created_at", UtcDateTime),
    sa.Column("started_at", UtcDateTime),
    sa.Column("finished_at", UtcDateTime),
    sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", "batches_state"),
    sa.CheckConstraint("(state IN ('queued', 'running')) = (finished_at IS NULL)", "batches_end_has_time"),
    sa.UniqueConstraint("tenant", "idempotency_key", name="batches_idempotency"),
    sa.Index("batches_by_tenant", "tenant", "id"),
    sa.Index("batches_by_state", "state", "id"),
    sa.Index("batches_by_end", "finished_at"),
    _partial_index("batches_by_watch", "watch_id", "state", "id", where="watch_id IS NOT NULL"),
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
    # An entry that shows an earlier batch's job has these in place of that job's own.
    sa.Column("own_metadata", Json(dict[str, Any])),
    sa.Column("own_exports", Json(list[str])),
    _partial_index("entries_unchanged", "job_id", where="skipped = 'unchanged'"),
)

# These are the fingerprints of batches' jobs that succeeded, and that retention has since removed.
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
    sa.Column("size", sa.BigInteger),  # The source's size in bytes, if it was known at the submission.
    _required("model", sa.Text),
    sa.Column("routing", Json(Routing)),  # The models that may take the job, or some of its windows.
    *_options(),
    _required("short", sa.Boolean),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    sa.Column("transcript_fingerprint", sa.Text),  # The fingerprint without the `output` option.
    _required("state", sa.Text),
    sa.Column("error_code", sa.Text),
    sa.Column("error_message", sa.Text),
    _required("warnings", Json(list[Notice])),
    sa.Column("language", sa.Text),
    _required("run", sa.Integer),  # The number of retries so far.
    _required("checkpoint", Json(Checkpoint)),
    _required("prepared", sa.Boolean),
    _required("expected_samples", sa.BigInteger),
    _required("unread_samples", sa.BigInteger, key="pending_samples"),  # The windows that await transcribing.
    sa.Column("undiarized_samples", sa.BigInteger),  # Null unless the job has speakers.
    sa.Column("finalized_phrases", sa.Integer),  # Finalize has published this many. Null once it is done.
    _required("stitched", sa.Integer, key="stitched_windows"),
    _required("stitch", Json(Stitcher), key="stitcher"),
    _required("next_turn", sa.BigInteger),
    _required("progress", sa.Double),
    _required("metered_seconds", sa.Double),  # The audio that has been added to its tenant's use.
    _required("pace", Json(list[tuple[float, float]])),  # The ETA rests on these times and shares.
    sa.Column("playback_bytes", sa.BigInteger),  # The size of the copy for browsers, if there is one.
    sa.Column("redacted_audio", Json(RedactedAudio)),
    _required("revision", sa.Integer, server_default="0"),
    _required("exported_revision", sa.Integer, server_default="0"),
    _required("indexed_revision", sa.Integer, server_default="-1"),
    sa.Column("further_exports", Json(list[ExportFile])),
    sa.Column("outage", sa.Text),  # Why the job's steps are backing off. The next commit clears it.
    sa.Column("awaited_until", UtcDateTime),  # The job is cancelled if its request does not renew this time.
    sa.Column("holds_request_audio", sa.Boolean),  # True until the upload of an OpenAI request is deleted.
    sa.Column("stored_bytes", sa.BigInteger),  # The size of its upload, its download or its redacted copy.
    sa.Column("trace_context", sa.Text),  # A W3C traceparent, if the job is traced.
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
    _partial_index(
        "jobs_by_transcript", "transcript_fingerprint", where="transcript_fingerprint IS NOT NULL"
    ),
    _partial_index(
        "jobs_unindexed", "tenant", "id", where="state = 'succeeded' AND indexed_revision != revision"
    ),
    _partial_index("jobs_with_request_audio", "finished_at", where="holds_request_audio"),
    _partial_index("jobs_with_stored_audio", "tenant", "stored_bytes", where="stored_bytes > 0"),
    _partial_index("jobs_awaited", "awaited_until", where="awaited_until IS NOT NULL"),
    sa.Index("jobs_by_tenant_and_state", "tenant", "state", "id"),
    _partial_index("jobs_by_batch_and_state", "batch_id", "state", "id", where="batch_id IS NOT NULL"),
    _partial_index("jobs_by_error", "error_code", "id", where="error_code IS NOT NULL"),
    _partial_index("jobs_by_tenant_and_error", "tenant", "error_code", "id", where="error_code IS NOT NULL"),
    _partial_index("jobs_by_batch_and_error", "batch_id", "error_code", "id", where="error_code IS NOT NULL"),
    sa.Index("jobs_by_creation", "created_at", "id"),
    _partial_index("jobs_in_outage", "batch_id", where="outage IS NOT NULL"),
)
# Migrations define these three functions on Postgres. SQLite gets the first two from its connection.
_NAME_AND_FOLDERS = sa.func.name_and_folders(jobs.c.name, jobs.c.source)
BARE_NAME = sa.func.bare(_NAME_AND_FOLDERS, type_=sa.Text)
NAME_TRIGRAMS = sa.func.trigrams(BARE_NAME)
for _name, _of in {
    "jobs_by_bare_name": NAME_TRIGRAMS,
    "jobs_by_name": sa.func.trigrams(_NAME_AND_FOLDERS),
}.items():
    sa.Index(_name, _of, postgresql_using="gin").ddl_if(dialect="postgresql")

# Triggers keep these sums of the queued and the failed jobs, which may be millions. A key may have several
# rows, which add up. A failed job counts under an empty `batch_id`, and again under its batch's.
job_totals = sa.Table(
    "job_totals",
    metadata,
    *(_required(name, sa.Text) for name in ("batch_id", "tenant", "state", "model", "error_code")),
    *(_required(name, sa.BigInteger) for name in ("jobs", "left_ms", "guessed_ms", "undiarized_ms")),
    sa.Index("job_totals_by_owner", "batch_id", "tenant"),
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
    _required("tries", sa.Integer),  # The count starts again when a user asks for redelivery.
    _required("deliveries", Json(list[Delivery])),
    _required("created_at", UtcDateTime),
    sa.CheckConstraint("state IN ('pending', 'delivered', 'failed')", "webhooks_state"),
    sa.CheckConstraint("(job_id IS NULL) != (batch_id IS NULL)", "webhooks_one_owner"),
    sa.Index("webhooks_by_tenant", "tenant", "id"),
    sa.Index("webhooks_by_state", "state", "id"),
    sa.Index("webhooks_by_tenant_and_state", "tenant", "state", "id"),
    sa.Index("webhooks_by_job", "job_id"),
    sa.Index("webhooks_by_batch", "batch_id"),
)

# Each row is one enrolled voice. Its source, which may hold samples, is dropped when a worker has tried it.
library = sa.Table(
    "library",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("name", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("source", Json(VoiceSource)),
    sa.Column("voiceprint", sa.LargeBinary),
    sa.Column("model", sa.Text),
    sa.Column("speech_seconds", sa.Double),
    sa.Column("error", Json(Failure)),
    _required("created_at", UtcDateTime),
    sa.UniqueConstraint("tenant", "idempotency_key", name="library_idempotency"),
    sa.Index("library_by_tenant", "tenant", "id"),
)

watches = sa.Table(
    "watches",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("prefix", sa.Text),
    _required("model", sa.Text),
    sa.Column("routing", Json(Routing)),
    _required("options", StoredOptions(JobOptions)),
    _required("selection", Json(Selection)),
    _required("every_seconds", sa.Double),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("fingerprint", sa.Text),
    _required("cursor", sa.Text),  # A look that has found many objects goes on from here.
    sa.Column("error", Json(Failure)),
    _required("failed_looks", sa.Integer),  # The count starts again with each look that succeeds.
    _required("recordings", sa.BigInteger),
    sa.Column("last_batch_id", sa.Text),
    sa.Column("last_looked_at", UtcDateTime),
    _required("created_at", UtcDateTime),
    sa.UniqueConstraint("tenant", "idempotency_key", name="watches_idempotency"),
    sa.Index("watches_by_tenant", "tenant", "id"),
)

# Each row has the version of an object that a watch last put into a batch. Both values are hashes.
watched_objects = sa.Table(
    "watched_objects",
    metadata,
    _required("watch_id", sa.Text, sa.ForeignKey("watches.id", ondelete="CASCADE"), primary_key=True),
    _required("object", sa.Text, primary_key=True),
    _required("version", sa.Text),
)

steps = sa.Table(
    "steps",
    metadata,
    _required("id", _Serial, primary_key=True),
    _owner("job_id", "jobs"),
    _owner("batch_id", "batches"),
    _owner("webhook_id", "webhooks"),
    _owner("speaker_id", "library"),
    _owner("watch_id", "watches"),
    _required("kind", sa.Text),  # Above the first level it includes the level, as in `prepare/3`.
    _required("number", sa.Integer),  # The window's number or, for a job's other steps, the run's.
    _required("state", sa.Text),
    # The next four are copied from the job, so that one index gives the order of claims.
    _required("model", sa.Text),
    _required("short", sa.Boolean),
    _required("rank", sa.Integer),  # The negated priority.
    _required("tenant", sa.Text),
    _required("turn", sa.BigInteger),
    _required("ready_at", UtcDateTime),
    _required("token", sa.Integer),
    _required("attempts", sa.Integer),
    _required("setbacks", sa.Integer, key="backoffs"),  # Unlike attempts, this counts outages too.
    _required("lost_leases", sa.Integer, server_default="0"),  # A lost lease costs no attempt.
    sa.Column("lost_by", sa.Text),  # This worker lost the latest lease, and may yet be found to have crashed.
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", UtcDateTime),
    sa.Column("window", Json(Window)),
    sa.Column("reading", Json(WindowResult), key="result"),  # Kept until earlier windows are stitched.
    sa.Column("done_at", UtcDateTime),
    sa.CheckConstraint(
        "COALESCE(job_id, batch_id, webhook_id, speaker_id, watch_id) IS NOT NULL", "steps_have_owners"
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
    _partial_index("steps_by_due_time", "kind", "tenant", "ready_at", where="state = 'waiting'"),
    _partial_index("steps_leased", "lease_until", where="state = 'leased'"),
    _partial_index("steps_parked", "worker", where="state = 'waiting' AND worker IS NOT NULL"),
    _partial_index("steps_fetched", "model", "rank", where="state = 'waiting' AND turn = -1"),
    _partial_index("steps_of_batches", "batch_id", where="batch_id IS NOT NULL"),
    _partial_index("steps_of_webhooks", "webhook_id", where="webhook_id IS NOT NULL"),
    _partial_index("steps_of_speakers", "speaker_id", where="speaker_id IS NOT NULL"),
    _partial_index("steps_of_watches", "watch_id", where="watch_id IS NOT NULL"),
    _partial_index("steps_read_early", "job_id", where="reading IS NOT NULL"),
    sqlite_autoincrement=True,  # A reused id could revive a stale claim.
)


def _segment_columns() -> list[sa.Column[Any]]:
    return [
        _required("start", sa.Double),
        _required("end", sa.Double),
        _required("text", sa.Text),
        _required("language", sa.Text),
        sa.Column("channel", sa.Integer),
        _required("words", Json(list[Word])),
        _required("tokens", Json(list[int])),
        sa.Column("avg_logprob", sa.Double),
        sa.Column("no_speech_prob", sa.Double),
        sa.Column("compression_ratio", sa.Double),
        sa.Column("temperature", sa.Double),
        sa.Column("speaker", sa.Text),
        sa.Column("model", sa.Text),  # Null stands for the job's model.
    ]


segments = _numbered("segments", *_segment_columns())

# A row replaces the published segment of the same id, from `revision` up to `superseded_in`.
edited_segments = _numbered(
    "edited_segments",
    _required("revision", sa.Integer, primary_key=True),
    _required("superseded_in", sa.Integer),
    *_segment_columns(),
)
sa.Index("edited_segments_in_force", *edited_segments.c["job_id", "superseded_in", "id"])

revisions = _numbered(
    "revisions",
    sa.Column("key_id", sa.Text),
    _required("created_at", UtcDateTime),
    _required("edits", Json(list[dict[str, Any]])),
    _required("changed_segments", sa.Integer),
    _required("speaker_names", Json(SpeakerNames)),
)

redactions = _numbered("redactions", _required("span", Json(RedactedSpan)))

speakers = _numbered("speakers", _required("speaker", Json(Speaker)))

# Each row is one thing that a language model has made of a revision. A redaction deletes its job's rows.
insights = sa.Table(
    "insights",
    metadata,
    _job_id(primary_key=True),
    _required("kind", sa.Text, primary_key=True),
    _required("revision", sa.Integer),
    _required("content", Json(Part)),
)

# This is the search index. SQLite has the FTS5 table `passage_index`, which only the migration describes.
passages = sa.Table(
    "passages",
    metadata,
    _required("id", _Serial, primary_key=True),
    _job_id(),
    _required("last_segment", sa.Integer),
    _required("lexemes", TSVECTOR().with_variant(sa.Text, "sqlite")),
    _required("passage", Json(Passage)),
    sa.UniqueConstraint("job_id", "last_segment", name="passages_in_order"),
    sa.Index("passages_by_lexeme", "lexemes", postgresql_using="gin").ddl_if(dialect="postgresql"),
    sqlite_autoincrement=True,  # A reused id could give a running search another tenant's passage.
)

# The rows of these three are deleted when their job has been finalized, or their batch has succeeded.
phrases = _numbered("phrases", _required("phrase", Json(Phrase)))
voices = _numbered("voices", _required("voices", Json(WindowVoices)))
attachments = sa.Table(
    "attachments",
    metadata,
    _owner("job_id", "jobs"),
    _owner("batch_id", "batches"),
    _owner("watch_id", "watches"),
    _required("reference", sa.Text),  # The stored options hold this in place of the content.
    _required("content", sa.LargeBinary),
    sa.Index("attachments_by_job", "job_id"),
    sa.Index("attachments_by_batch", "batch_id"),
    _partial_index("attachments_by_watch", "watch_id", where="watch_id IS NOT NULL"),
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
    _required("roles", Json(list[str])),
    _level(),
    sa.Column("model", sa.Text),
    sa.Column("device", sa.Text),
    _required("speed", sa.Double),
    _required("started_at", UtcDateTime),
    _required("seen_at", UtcDateTime),
    _required("alive_until", UtcDateTime),
)

# Each worker has its own rows, so that heartbeats never wait for one another.
throughput = sa.Table(
    "throughput",
    metadata,
    _required("minute", UtcDateTime, primary_key=True),
    _required("worker", sa.Text, primary_key=True),
    _required("audio_seconds", sa.Double),
)

# Workers store their tokenizers here, so that the API can count a prompt's tokens without the model.
tokenizers = sa.Table(
    "tokenizers",
    metadata,
    _required("model", sa.Text, primary_key=True),
    _required("definition", sa.Text),
)

# This table's one row is rewritten to find out whether the database takes writes.
write_checks = sa.Table("write_checks", metadata, _required("checked_at", UtcDateTime))

# A row says that the code of `oldest_compatible`, and of later schemas, can run on `revision`.
schema_compatibility = sa.Table(
    "schema_compatibility",
    metadata,
    _required("revision", sa.Text, primary_key=True),
    _required("oldest_compatible", sa.Text),
)

# These use literals, because a partial index serves only a condition that the planner can see.
IS_WAITING = steps.c.state == sa.literal_column("'waiting'")
IS_RUNNING = jobs.c.state == sa.literal_column("'running'")
IS_UNINDEXED = (jobs.c.state == sa.literal_column("'succeeded'")) & (
    jobs.c.indexed_revision != jobs.c.revision
)
IS_QUEUED_TOTAL = (job_totals.c.batch_id == "") & (job_totals.c.state == "queued")
IS_LEASED = steps.c.state == sa.literal_column("'leased'")
# Every bulk action but deletion makes its batch active again, so an ended batch with one is being deleted.
IS_DELETED = batches.c.bulk_action.is_not(None) & batches.c.finished_at.is_not(None)
