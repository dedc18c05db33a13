"""This module commits the results of a job's steps.

Each result is written in one transaction with the steps and the state that follow from it, and only if its
claim still holds the lease. So a commit may safely be sent twice, or by a worker that was taken for dead.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from stenopool.job import Failure
from stenopool.ledger.attachments import spelling_of
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.locking import (
    LockedJob,
    continue_after_transcript,
    end_jobs,
    lock_claimed_jobs,
    lock_jobs,
    save_jobs,
)
from stenopool.ledger.jobs.publishing import add_phrases, add_warnings, warnings_of
from stenopool.ledger.jobs.windows import (
    LANGUAGE_DETECTION_WINDOWS,
    add_windows,
    blocks_ending_in,
    discard_windows,
    first_undiarized,
    is_far_ahead,
    is_window_of,
    move_to_model,
    release_next_in_order,
    release_windows,
)
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.scheduling import FRONT_TURN, next_block_turn
from stenopool.ledger.queue.steps import add_steps, mark_done, requeue
from stenopool.ledger.schema import jobs, steps, voices
from stenopool.network.addresses import is_web_url
from stenopool.pipeline.block import Block
from stenopool.pipeline.redactions import UNCHECKED_SPEECH
from stenopool.pipeline.results import Phrase, WindowResult
from stenopool.pipeline.step_kinds import FETCH, PREPARE, STEP_KINDS
from stenopool.pipeline.voices import WindowVoices
from stenopool.pipeline.window import SAMPLE_RATE, Window, samples
from stenopool.segments import Notice
from stenopool.settings import AUTO
from stenopool.storage.sources import Source

_MAX_PROGRESS_BEFORE_SUCCESS = 0.99
_PACE_SECONDS = 60  # The ETA comes from the progress that was made in the last one or two such periods.

_DIARIZE_SHARE = 0.3  # Diarizing counts for this share of a job's progress, if the job has speakers.
_UPDATE_STEP = steps.update().where(steps.c.id == sa.bindparam("step"))
_EARLY_RESULTS = sa.select(*steps.c["job_id", "number", "window", "result"]).where(
    steps.c.job_id.in_(sa.bindparam("ids", expanding=True)), steps.c.result.is_not(None)
)

_ResultsByNumber = dict[int, tuple[Window, WindowResult]]


@dataclass
class CommitResult:
    accepted: int = 0  # The number of claims that were committed. The others had lost their lease.
    audio_seconds: float = 0  # The total length of the accepted windows.
    unneeded_blocks: list[str] = field(default_factory=list)  # These storage keys may now be deleted.


class Commits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start_job(self, claim: Claim) -> None:
        """Mark a queued job as running.

        Claiming cannot do that, since it must not wait for a job while it locks a step.
        """
        with self._database.writing() as tx:
            job = lock_jobs(tx, [claim.owner]).get(claim.owner)
            if job and job.state == "queued":
                job.state, job.started_at = "running", tx.now
                save_jobs(tx, [job])

    def add_download(self, claim: Claim, source: Source) -> bool:
        """Replace a web address, which may hold credentials, by its stored copy, if the claim still holds."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if live:
                job = locked[claim.owner]
                mark_done(tx, live)
                tx.sql.execute(
                    jobs.update().filter_by(id=job.id).values(source=source, stored_bytes=source.size)
                )
                add_steps(tx, [job.new_step(PREPARE, job.run, FRONT_TURN, tx.now)])
            return bool(live)

    def add_block(self, claim: Claim, block: Block, source: Source) -> CommitResult:
        """Add a block's windows, record the version of the source that they came from, and queue the next."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if not live:
                return CommitResult()
            job = locked[claim.owner]
            spelling_of(tx.sql, job.id, job.options)  # Missing rules must fail now, not in a shared commit.
            add_windows(tx, job, block)
            _queue_next_block(tx, job, claim)
            add_warnings(tx, job, block.warnings)
            if source != claim.job.source:
                _set_source(tx, job, source)
            if is_web_url(source.url):
                tx.gave_work(FETCH.name)  # Downloads pause while too many wait to be prepared.
            _publish(tx, [job], {})
            return CommitResult(accepted=1)

    def language_windows(self, job_id: str) -> list[Window]:
        """Return the windows that decide the language. Every worker gets the same ones."""
        first = is_window_of(job_id) & (steps.c.number < LANGUAGE_DETECTION_WINDOWS)
        with self._database.reading() as sql:
            return list(sql.scalars(sa.select(steps.c.window).where(first).order_by(steps.c.number)))

    def set_language(self, job_id: str, language: str | None) -> tuple[str | None, str | None]:
        """Record the language unless another worker has, and release the other windows.

        Return the job's language and its model. A job whose model is `auto` may have been given to another
        model, which voids the claims on its windows. Without a language, such a job only moves to the best.
        """
        with self._database.writing() as tx:
            if not (job := lock_jobs(tx, [job_id]).get(job_id)):
                return language, None
            if job.language is None:
                job.language = language
                routing = job.routing if job.options.model == AUTO else None
                if routing and (model := routing.choose(job.options, language)) != job.model:
                    move_to_model(tx, job, model)
                release_windows(tx, job)
                save_jobs(tx, [job])
            return job.language, job.model

    def hand_over(self, claim: Claim, model: str) -> None:
        """Queue a window for a model that knows its language, at the front and with no attempt counted."""
        with self._database.writing() as tx:
            if lock_claimed_jobs(tx, [claim])[1]:
                requeue(tx, claim.step, model=model, turn=FRONT_TURN)

    def add_results(self, results: Sequence[tuple[Claim, WindowResult]]) -> CommitResult:
        """Finish windows, and publish the segments of those that are next in their job.

        A result that comes before an earlier window's is kept in its step until that one arrives.
        """
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim for claim, _ in results])
            by_step = {claim.step: result.read_by(claim.model) for claim, result in results}
            new_results: dict[str, _ResultsByNumber] = defaultdict(dict)
            committed = CommitResult(accepted=len(live))
            for claim in live:
                new_results[claim.owner][claim.number] = (claim.window, by_step[claim.step])
                job = locked[claim.owner]
                job.pending_samples -= claim.window.length
                job.pace = job.pace or [(claim.claimed_at.timestamp(), job.progress)]
                committed.audio_seconds += claim.window.length / SAMPLE_RATE
            changed = [locked[job_id] for job_id in new_results]
            new_phrases, committed.unneeded_blocks = _stitch(tx, changed, new_results)
            mark_done(tx, live)
            if early := [claim for claim in live if claim.number >= locked[claim.owner].stitched_windows]:
                tx.sql.execute(_UPDATE_STEP, [{"step": c.step, "result": by_step[c.step]} for c in early])
            _publish(tx, changed, new_phrases)
            return committed

    def add_voices(self, claim: Claim, found: WindowVoices) -> CommitResult:
        """Finish diarizing a window."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if not live:
                return CommitResult()
            job = locked[claim.owner]
            assert job.undiarized_samples
            before = first_undiarized(tx, job)
            tx.sql.execute(voices.insert(), {"job_id": job.id, "id": claim.number, "voices": found})
            mark_done(tx, live)
            job.undiarized_samples -= claim.window.length
            job.pace = job.pace or [(claim.claimed_at.timestamp(), job.progress)]
            unneeded = blocks_ending_in(tx, job, before, min(first_undiarized(tx, job), job.stitched_windows))
            tx.gave_work(PREPARE.name)  # Preparing pauses while too many windows wait.
            _publish(tx, [job], {})
            return CommitResult(accepted=1, unneeded_blocks=unneeded)

    def finish_step(self, claim: Claim, *, exported_revision: int | None = None) -> None:
        """Finish a step, and move its job on if the job waited for it."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            mark_done(tx, live)
            if live and exported_revision:
                exported = jobs.update().values(exported_revision=exported_revision)
                tx.sql.execute(exported.where(jobs.c.id == claim.owner))
            if live and STEP_KINDS[claim.kind].after_transcript and locked[claim.owner].active:
                continue_after_transcript(tx, list(locked.values()))
                save_jobs(tx, locked.values())


def _queue_next_block(tx: Transaction, job: LockedJob, claim: Claim) -> None:
    if job.prepared:
        mark_done(tx, [claim])
        return
    # The step stays with its worker, because that process has the recording open at the right place.
    state = "held" if is_far_ahead(job) else "waiting"
    requeue(tx, claim.step, state=state, turn=next_block_turn(tx, job, PREPARE), worker=steps.c.worker)


def _stitch(
    tx: Transaction, changed: Sequence[LockedJob], new_results: Mapping[str, _ResultsByNumber]
) -> tuple[dict[str, list[Phrase]], list[str]]:
    """Stitch each job's results for as long as the next window has one.

    Return each job's new phrases, and the keys of the blocks whose audio no step needs any more.
    """
    new_phrases: dict[str, list[Phrase]] = defaultdict(list)
    unneeded_blocks = []
    advancing = [job for job in changed if job.stitched_windows in new_results[job.id]]
    early_results = _early_results(tx, advancing)
    for job in advancing:
        results = early_results[job.id] | new_results[job.id]
        first, warnings, spelling = job.stitched_windows, [], spelling_of(tx.sql, job.id, job.options)
        while job.stitched_windows in results:
            window, result = results[job.stitched_windows]
            final, new_warnings = job.stitcher.add(window, result, job.options, spelling)
            new_phrases[job.id] += final
            warnings += new_warnings
            if window.ends_block and job.stitched_windows < first_undiarized(tx, job):
                unneeded_blocks.append(window.block)
            job.stitched_windows += 1
        if early_results[job.id]:
            used = steps.c.number.between(first, job.stitched_windows - 1) & steps.c.result.is_not(None)
            tx.sql.execute(steps.update().where(is_window_of(job.id), used).values(result=None))
        add_warnings(tx, job, warnings)
        if not job.options.no_context:
            release_next_in_order(tx, job)
    return new_phrases, unneeded_blocks


def _early_results(tx: Transaction, advancing: Sequence[LockedJob]) -> dict[str, _ResultsByNumber]:
    """Return, for each job, the results that were committed before an earlier window's."""
    found: dict[str, _ResultsByNumber] = defaultdict(dict)
    for job_id, number, window, result in tx.sql.execute(_EARLY_RESULTS, {"ids": [j.id for j in advancing]}):
        found[job_id][number] = (window, result)
    return found


def _publish(tx: Transaction, changed: Sequence[LockedJob], new_phrases: dict[str, list[Phrase]]) -> None:
    """Add the phrases, save the jobs with their progress, and move on those whose windows are all done."""
    for job in changed:
        job.progress = max(job.progress, _progress(job))
        if job.pace and tx.now.timestamp() - job.pace[-1][0] > _PACE_SECONDS:
            job.pace = [job.pace[-1], (tx.now.timestamp(), job.progress)]
    transcribed = [job for job in changed if job.windows_done]
    for job in transcribed:
        last = job.stitcher.finish(job.options, spelling_of(tx.sql, job.id, job.options))
        new_phrases[job.id] = new_phrases.get(job.id, []) + last
        job.language = job.stitcher.commonest_language or job.language
        if not job.stitcher.published:
            job.language = None  # Nothing was said, in any language.
            _explain_lack_of_words(tx, job)
    add_phrases(tx, changed, new_phrases)
    continue_after_transcript(tx, [job for job in transcribed if job.active])
    save_jobs(tx, changed)


def _explain_lack_of_words(tx: Transaction, job: LockedJob) -> None:
    """Fail a job that no model could read, so that it never counts as done. Warn of sound with no speech."""
    warnings = warnings_of(tx, job)
    if unread := [warning for warning in warnings if warning.code == "unsupported_language"]:
        message = f"No speech could be transcribed, from {unread[0].start:.1f} s to {unread[-1].end:.1f} s."
        discard_windows(tx, job)
        end_jobs(tx, [job], "failed", Failure("unsupported_option", f"{message} {unread[0].message}"))
    elif job.checkpoint.has_sound and all(warning.code not in UNCHECKED_SPEECH for warning in warnings):
        message = "The recording is not silent, but no words were found. It may hold only music or noise."
        end = round(job.checkpoint.decoded / SAMPLE_RATE, 3)
        add_warnings(tx, job, [Notice("no_words", message, job.options.start, end)])


def _progress(job: LockedJob) -> float:
    cursors = job.checkpoint.cursors
    pending: float = job.pending_samples
    if job.undiarized_samples is not None:
        pending += _DIARIZE_SHARE * (job.undiarized_samples - pending)
    first = samples(job.options.start)
    done = (sum(cursor.start - first for cursor in cursors) - pending) / max(len(cursors), 1)
    return min(done / max(job.expected_samples, 1), _MAX_PROGRESS_BEFORE_SUCCESS)


def _set_source(tx: Transaction, job: LockedJob, source: Source) -> None:
    tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(source=source))
