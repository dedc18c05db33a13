"""This module runs the API and a worker inside the test's process, so that a model is loaded once."""

from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise

from fastapi.testclient import TestClient

from rig import media
from rig.scoring.words import score_text
from rig.servers import eventually
from stenopool.ids import new_id
from stenopool.job import ACTIVE
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.options import parse_options
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.storage.sources import file_source
from stenopool.transcript import Transcript
from stenopool_api.app import create_app
from stenopool_migrations import migrate
from stenopool_worker.runtime.thread_driver import run_workers_on_threads


class LocalServer(ExitStack):
    def __init__(self, home, engine, model="model", **changes):
        super().__init__()
        self.settings = Settings(
            home=home, models=[model], **{"embedding_model": str(media.EMBEDDING_MODEL)} | changes
        )
        self.tickets = LocalTickets()
        self.ledger, self.storage = Ledger(self.settings, self.tickets), open_storage(self.settings)
        migrate(self.ledger.database)
        self.callback(lambda: self.worker.join())
        (self.worker,) = self.enter_context(
            run_workers_on_threads(self.settings, self.ledger, self.storage, self.tickets, {model: engine})
        )

    @cached_property
    def api(self):
        return TestClient(create_app(self.settings, self.ledger, self.storage), "http://127.0.0.1")

    def post(self, path, **fields):
        """Submit a job or a batch through the API, and give it once it has ended."""
        reply = self.api.post(path, json=fields)
        assert reply.status_code == 202, reply.text
        return self.wait_until_ended(reply.headers["location"])

    def wait_until_ended(self, place):
        return eventually(lambda: (now := self.api.get(place).json())["state"] not in ACTIVE and now, 300)

    def submit(self, recording, **options):
        """Submit a file, or speech to make one of, and return the job's id."""
        if isinstance(recording, media.Speech):
            recording = media.write(self.settings.home / f"{new_id('job')}.wav", recording)
        submission = JobSubmission(
            new_id("job"),
            recording.name,
            file_source(recording),
            self.settings.models[0],
            parse_options(options),
        )
        self.ledger.jobs.submit(submission)
        return submission.id

    def ended(self, job_id):
        return eventually(
            lambda: (job := self.ledger.job_queries.job(job_id)).state not in ACTIVE and job, 300
        )

    def transcribe(self, recording, **options):
        job = self.ended(self.submit(recording, **options))
        assert job.error is None
        is_rewritten = job.options.redacts or bool(job.options.spelling)
        return assert_well_formed(self.ledger.job_queries.transcript(job.id), is_rewritten)


def assert_well_formed(transcript: Transcript, is_rewritten=False):
    """Assert what holds for every transcript, and return it. Only rewritten text may lack its tokens."""
    segments = transcript.segments
    assert all(0 <= s.start <= s.end <= transcript.duration and s.text for s in segments)
    assert is_rewritten or all(segment.tokens for segment in segments)
    assert all(
        a.start <= b.start and (a.end <= b.start or a.channel != b.channel) for a, b in pairwise(segments)
    )
    for segment in (segment for segment in segments if segment.words):
        assert "".join(word.word for word in segment.words) == segment.text
        assert {word.speaker for word in segment.words} == {segment.speaker}
        times = [
            segment.start,
            *(time for word in segment.words for time in (word.start, word.end)),
            segment.end,
        ]
        assert times == sorted(times)
    return transcript


def matches_text(heard, text, wer=8, language="en"):
    """Assert that the text was heard. A word may be misheard here and there, but no run may be dropped."""
    score = score_text(text, heard if isinstance(heard, str) else heard.text, language)
    assert score.wer <= wer and score.longest_drop < 4, heard if isinstance(heard, str) else heard.text
    return True


def codes(transcript):
    return [warning.code for warning in transcript.warnings]
