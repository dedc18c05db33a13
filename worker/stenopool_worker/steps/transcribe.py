"""Transcribe: read a batch of windows, from one job or several."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stenopool.errors import NotFound, StenopoolError, Unavailable
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.ledger.queue.leases import StepFailure
from stenopool.pipeline.window import BYTES_PER_SAMPLE, Window
from stenopool.storage import Storage
from stenopool_worker.engines.interface import (
    Engine,
    OutOfMemory,
    TranscriptionRequest,
    WindowAudio,
    from_pcm,
)
from stenopool_worker.metrics import EngineMetrics
from stenopool_worker.steps.context import StepContext

_PARALLEL_FETCHES = 16


class Transcribe:
    def __init__(self, engine: Engine, meter: EngineMetrics) -> None:
        self._engine, self._meter = engine, meter
        self._storage_calls = ThreadPoolExecutor(_PARALLEL_FETCHES, "storage")

    def __call__(self, context: StepContext, claims: list[Claim]) -> None:
        started, clips = time.monotonic(), self._clips(context, claims)
        if not clips:
            return
        try:
            with self._meter.working(fill=len(clips) / self._engine.batch_size):
                self._engine.encode([clip for _, clip in clips])
                requests = self._requests(context, clips)
                context.alive()
                readings = self._engine.read([request for _, request in requests])
        except OutOfMemory as error:
            self._engine.batch_size = max(min(self._engine.batch_size, len(clips) // 2), 1)
            context.release(
                claims, StepFailure("out_of_memory", str(error), counted=len(clips) == 1, backs_off=False)
            )
            return
        results = [(claim, reading) for (claim, _), reading in zip(requests, readings, strict=True)]
        committed = context.retry_on_outage(lambda: context.ledger.commits.add_results(results))
        self._meter.done(committed.audio_seconds, started)
        if committed.finished:
            context.tickets.send("export" if any(claim.job.options.output for claim in claims) else "clean")
        for key in committed.unneeded_blocks:
            self._storage_calls.submit(_discard, context.storage, key)

    def _clips(self, context: StepContext, claims: list[Claim]) -> list[tuple[Claim, WindowAudio]]:
        """A claim whose audio or options are at fault is given up alone."""
        fetches = [self._storage_calls.submit(_fetch, context.storage, _window(claim)) for claim in claims]
        clips = []
        for claim, fetch in zip(claims, fetches, strict=True):
            try:
                self._engine.check(claim.job.options)
                clips.append((claim, fetch.result()))
            except StenopoolError as error:
                context.fail([claim], error)
        return clips

    def _requests(
        self, context: StepContext, clips: list[tuple[Claim, WindowAudio]]
    ) -> list[tuple[Claim, TranscriptionRequest]]:
        voted: dict[str, str] = {}
        requests = []
        for claim, clip in clips:
            job = claim.job
            try:
                language = (
                    self._engine.vote([clip])
                    if job.options.multilingual
                    else job.language or voted.get(job.id)
                )
                if language is None:
                    at_hand = {other.number: its_clip for other, its_clip in clips if other.job.id == job.id}
                    language = voted[job.id] = self._vote(context, job, at_hand)
            except StenopoolError as error:
                context.fail([claim], error)
                continue
            window = _window(claim)
            previous = job.context.get(window.channel or 0, [])
            requests.append(
                (claim, TranscriptionRequest(clip, job.options, language, previous, window.cuts_speech))
            )
        return requests

    def _vote(self, context: StepContext, job: JobSnapshot, at_hand: dict[int, WindowAudio]) -> str:
        commits = context.ledger.commits
        language_windows = context.retry_on_outage(lambda: commits.language_windows(job.id))
        if not language_windows:
            raise NotFound("job_not_found", "The job ended while its windows were being read.")
        try:
            clips = [
                at_hand.get(number) or _fetch(context.storage, window)
                for number, window in enumerate(language_windows)
            ]
        except NotFound:  # The audio of published windows is gone, so the vote is long settled.
            clips = list(at_hand.values())
        language = self._engine.vote(clips)
        language = context.retry_on_outage(lambda: commits.set_language(job.id, language))
        context.tickets.send("transcribe", job.model)
        return language


def _window(claim: Claim) -> Window:
    assert claim.window
    return claim.window


def _fetch(storage: Storage, window: Window) -> WindowAudio:
    return WindowAudio(
        from_pcm(storage.read(window.block, window.offset, window.length * BYTES_PER_SAMPLE)), window.speech
    )


def _discard(storage: Storage, key: str) -> None:
    with suppress(Unavailable):  # Delivery removes whatever is left.
        storage.delete(key)
