"""Transcribe: read a batch of windows, from one job or several."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stenopool.errors import NotFound, StenopoolError, Unavailable
from stenopool.ledger.claim import Brief, Claim
from stenopool.ledger.leases import Setback
from stenopool.storage import Storage
from stenopool.window import BYTES_PER_SAMPLE, Window
from stenopool_worker.clip import Clip, Engine, OutOfMemory, Request, from_pcm
from stenopool_worker.metrics import EngineMeter
from stenopool_worker.steps.shift import Shift

_PARALLEL_FETCHES = 16


class Transcribe:
    def __init__(self, engine: Engine, meter: EngineMeter) -> None:
        self._engine, self._meter = engine, meter
        self._storage_calls = ThreadPoolExecutor(_PARALLEL_FETCHES, "storage")

    def __call__(self, shift: Shift, claims: list[Claim]) -> None:
        started, clips = time.monotonic(), self._clips(shift, claims)
        if not clips:
            return
        try:
            with self._meter.working(fill=len(clips) / self._engine.batch_size):
                self._engine.encode([clip for _, clip in clips])
                requests = self._requests(shift, clips)
                shift.alive()
                readings = self._engine.read([request for _, request in requests])
        except OutOfMemory as error:
            self._engine.batch_size = max(min(self._engine.batch_size, len(clips) // 2), 1)
            shift.release(
                claims, Setback("out_of_memory", str(error), counted=len(clips) == 1, backs_off=False)
            )
            return
        results = [(claim, reading) for (claim, _), reading in zip(requests, readings, strict=True)]
        committed = shift.patiently(lambda: shift.ledger.commits.add_readings(results))
        self._meter.done(committed.audio_seconds, started)
        if committed.finished:
            shift.tickets.send("export" if any(claim.job.options.output for claim in claims) else "clean")
        for key in committed.spent_blocks:
            self._storage_calls.submit(_discard, shift.storage, key)

    def _clips(self, shift: Shift, claims: list[Claim]) -> list[tuple[Claim, Clip]]:
        """A claim whose audio or options are at fault is given up alone."""
        fetches = [self._storage_calls.submit(_fetch, shift.storage, _window(claim)) for claim in claims]
        clips = []
        for claim, fetch in zip(claims, fetches, strict=True):
            try:
                self._engine.check(claim.job.options)
                clips.append((claim, fetch.result()))
            except StenopoolError as error:
                shift.give_up([claim], error)
        return clips

    def _requests(self, shift: Shift, clips: list[tuple[Claim, Clip]]) -> list[tuple[Claim, Request]]:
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
                    language = voted[job.id] = self._vote(shift, job, at_hand)
            except StenopoolError as error:
                shift.give_up([claim], error)
                continue
            window = _window(claim)
            context = job.context.get(window.channel or 0, [])
            requests.append((claim, Request(clip, job.options, language, context, window.cuts_speech)))
        return requests

    def _vote(self, shift: Shift, job: Brief, at_hand: dict[int, Clip]) -> str:
        commits = shift.ledger.commits
        voters = shift.patiently(lambda: commits.voters(job.id))
        if not voters:
            raise NotFound("job_not_found", "The job ended while its windows were being read.")
        try:
            clips = [
                at_hand.get(number) or _fetch(shift.storage, window) for number, window in enumerate(voters)
            ]
        except NotFound:  # The audio of published windows is gone, so the vote is long settled.
            clips = list(at_hand.values())
        language = self._engine.vote(clips)
        language = shift.patiently(lambda: commits.settle_language(job.id, language))
        shift.tickets.send("transcribe", job.model)
        return language


def _window(claim: Claim) -> Window:
    assert claim.window
    return claim.window


def _fetch(storage: Storage, window: Window) -> Clip:
    return Clip(
        from_pcm(storage.read(window.block, window.offset, window.length * BYTES_PER_SAMPLE)), window.speech
    )


def _discard(storage: Storage, key: str) -> None:
    with suppress(Unavailable):  # Delivery removes whatever is left.
        storage.delete(key)
