"""A manual worker lets a test claim and commit steps itself, with windows that need no audio."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from stenopool.ids import new_id
from stenopool.ledger.batches.lifecycle import BatchSubmission
from stenopool.ledger.batches.listing import ListedSource
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.queue.failures import StepFailure
from stenopool.ledger.schema import steps
from stenopool.options import JobOptions
from stenopool.pipeline.block import Block, ChannelCursor, Checkpoint
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.pipeline.window import Window, samples
from stenopool.selection import Selection
from stenopool.storage.sources import Source

MODEL = "base"
WINDOW = samples(10)
LONG, SHORT = 10**9, 10**5  # Bytes.


def submission(size=LONG, tenant="admin", model=MODEL, key=None, fingerprint=None, **options):
    chosen = JobOptions(**{"language": "en"} | options)
    source = Source("s3://bucket/talk.mp3", size, "etag")
    return JobSubmission(new_id("job"), "talk.mp3", source, model, chosen, tenant, key, fingerprint)


def block_after(checkpoint, windows, total):
    numbers = range(checkpoint.windows, min(checkpoint.windows + windows, total))
    cut = [Window(n * WINDOW, (n + 1) * WINDOW, [(0, WINDOW)], next_start=(n + 1) * WINDOW) for n in numbers]
    cut = [replace(window, block=f"{numbers.start}.pcm", ends_block=window is cut[-1]) for window in cut]
    end = numbers.stop * WINDOW
    return Block(
        cut,
        [],
        Checkpoint(numbers.stop, end, [ChannelCursor(end, end)]),
        numbers.stop == total,
        total * WINDOW,
    )


def result_with(text):
    return WindowResult([Phrase([TimedWord(f" {text}", [1], 1.0, 2.0, 0.9)], "en", -0.1, 0.01, 1.2, 0.0)])


class ManualWorker:
    def __init__(self, ledger):
        self.ledger = ledger

    def submit(self, **how):
        return self.ledger.jobs.submit(submission(**how))

    def claim(self, kind="transcribe", limit=1, worker="manual"):
        return self.ledger.leases.claim(kind, MODEL if kind == "transcribe" else None, worker, limit)

    def add_block(self, claim, windows, total):
        self.ledger.commits.start_job(claim)
        block = block_after(claim.job.checkpoint, windows, total)
        return self.ledger.commits.add_block(claim, block, claim.job.source)

    def prepared(self, windows, **how):
        """Submit a job and add all its windows, and return its id."""
        job_id = self.submit(**how)
        (claim,) = self.claim("prepare")
        self.add_block(claim, windows, windows)
        return job_id

    def commit(self, claims, text="w{}"):
        return self.ledger.commits.add_results([(c, result_with(text.format(c.number))) for c in claims])

    def finish(self):
        while claims := self.claim(limit=100):
            self.commit(claims)

    def texts(self, job_id):
        return [segment.text for segment in self.ledger.sessions.read(job_id).segments]

    def backdate(self, column, seconds=3600):
        """Make leases run out, or back-offs end, without waiting."""
        with self.ledger.database.writing() as tx:
            past = datetime.now(UTC) - timedelta(seconds=seconds)
            tx.sql.execute(steps.update().where(steps.c[column].is_not(None)).values({column: past}))

    def expire(self):
        self.backdate("lease_until")
        return self.ledger.leases.expire().steps

    def count(self, table, *conditions):
        with self.ledger.database.reading() as sql:
            return sql.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))

    def batch(self, tenant="admin", redo=False, **options):
        """Create a batch of a prefix that is not yet listed."""
        chosen = JobOptions(**{"language": "en"} | options)
        order = BatchSubmission(
            new_id("batch"), tenant, "calls", "s3://calls/", MODEL, chosen, Selection(redo=redo)
        )
        return self.ledger.batches.create(order)

    def add_page(self, claim, names, cursor=None):
        batch = self.ledger.batches.read(claim.owner)
        job = partial(submission, tenant=batch.tenant, size=9)
        page = [
            ListedSource(f"s3://calls/{n}", n, replace(job(fingerprint=n), batch_id=batch.id, path=n))
            for n in names
        ]
        return self.ledger.listing.add_page(claim, page, cursor)

    def listed(self, names, **how):
        batch_id = self.batch(**how)
        self.add_page(*self.claim("list"), names)
        return batch_id

    def fail_next(self, code="unreadable_media"):
        claims = self.claim("prepare")
        self.ledger.leases.release(claims, StepFailure(code, "It is text.", final=True))
        return claims[0].owner

    def succeed_next(self):
        (claim,) = self.claim("prepare")
        self.add_block(claim, 1, 1)
        self.finish()
        return claim.owner
