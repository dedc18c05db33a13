"""`stenopool transcribe`: the fleet's ledger and steps, on SQLite, a folder and threads."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from rich.progress import Progress

from stenopool.abilities import Abilities
from stenopool.errors import StenopoolError
from stenopool.formats import FormatName, Style
from stenopool.job import new_job_id
from stenopool.ledger import Ledger
from stenopool.ledger.jobs import Submission
from stenopool.options import JobOptions
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.tickets import LocalTickets
from stenopool_cli.inputs import Input, gather
from stenopool_cli.models import load_engine
from stenopool_cli.outputs import Outputs
from stenopool_cli.runs import run_folder, source_of
from stenopool_cli.terminal import complain, console, progress_bar, say
from stenopool_cli.work import working_here
from stenopool_migrations import migrate
from stenopool_worker.worker import Worker

# Enough jobs at a time to fill any batch, and few enough to watch cheaply.
_ACTIVE_JOBS = 256
_POLL_SECONDS = 0.1
_LOG_PROGRESS_SECONDS = 30


def transcribe_here(
    settings: Settings,
    sources: Sequence[str],
    options: JobOptions,
    formats: list[FormatName],
    style: Style,
    output_dir: Path | None,
) -> bool:
    """True if every recording succeeded."""
    started, model = time.monotonic(), options.model or settings.models[0]
    options = options.model_copy(update={"model": model})
    Abilities.by_name(model).check(options)
    inputs = gather(sources)
    if not inputs:
        raise StenopoolError("no_recordings", f"There are no recordings in {', '.join(sources)}.")
    outputs = Outputs(formats, style, output_dir, several=len(inputs) > 1)
    outputs.check()
    engine = load_engine(settings, model, warm=False)  # Here a broken device robs no other worker of steps.
    engine.check(options)
    with run_folder(settings.home, sources, options) as folder:
        own = {
            "home": folder,
            "database_url": None,
            "storage_url": None,
            "retention_days": None,
            "grace_seconds": 0,
        }
        run = _Run(settings.model_copy(update=own), model, options, outputs)
        run.plan(inputs)
        try:
            with working_here(
                run.settings, run.ledger, open_storage(run.settings), run.tickets, {model: engine}
            ) as workers:
                run.follow(workers[0])
        except KeyboardInterrupt:
            say("Interrupted. Run the same command to go on from here.")
            raise
        finally:
            run.ledger.close()
    audio, spent = _clock(run.audio_seconds), _clock(time.monotonic() - started)
    say(f"Transcribed {run.succeeded} of {len(inputs)}: {audio} of audio in {spent}.")
    return run.succeeded == len(inputs)


@dataclass(frozen=True)
class _Planned:
    entry: Input
    submission: Submission

    @property
    def weight(self) -> int:
        """Bytes stand in for duration, which is unknown until a recording is opened."""
        return self.submission.source.size or 1


class _Run:
    def __init__(self, settings: Settings, model: str, options: JobOptions, outputs: Outputs) -> None:
        self.settings, self.ledger, self.tickets = settings, Ledger(settings), LocalTickets()
        self.succeeded, self.audio_seconds = 0, 0.0
        self._model, self._options, self._outputs = model, options, outputs
        self._waiting: deque[_Planned] = deque()
        self._active: list[tuple[str, _Planned]] = []

    def plan(self, inputs: list[Input]) -> None:
        """Keep an interrupted run's jobs, except those of recordings that have changed or gone."""
        migrate(self.ledger.database)
        self.ledger.leases.take_all_back()
        for entry in inputs:
            try:
                source, key = source_of(entry, self.settings.home, self.settings.max_source_bytes)
            except StenopoolError as error:
                complain(f"{entry.name}: {error.message} ({error.code})")
                continue
            submission = Submission(
                new_job_id(), entry.path.name, source, self._model, self._options, idempotency_key=key
            )
            self._waiting.append(_Planned(entry, submission))
        earlier = self.ledger.jobs.by_idempotency_key()
        wanted = {planned.submission.idempotency_key for planned in self._waiting}
        for key in earlier.keys() - wanted:
            self.ledger.jobs.delete(earlier[key])
        if earlier.keys() & wanted:
            say("Going on from an interrupted run.")

    def follow(self, worker: Worker) -> None:
        count, total = len(self._waiting), sum(planned.weight for planned in self._waiting)
        ended, log_at = 0, time.monotonic() + _LOG_PROGRESS_SECONDS
        with progress_bar() as bar:
            task = bar.add_task("", total=total)
            while self._waiting or self._active:
                self._top_up()
                if worker.must_stop.wait(_POLL_SECONDS):
                    raise StenopoolError(
                        "worker_stopped", f"The work stopped ({worker.fault}). Run it again to go on."
                    )
                progress = self.ledger.views.progress()
                for job_id, planned in self._active:
                    if job_id not in progress:
                        ended += planned.weight
                        self._report(job_id, planned.entry, bar)
                self._active = [(job_id, planned) for job_id, planned in self._active if job_id in progress]
                done = ended + sum(progress[job_id] * planned.weight for job_id, planned in self._active)
                files = f"{count - len(self._waiting) - len(self._active)} of {count}"
                bar.update(task, completed=done, description=files)
                if not console.is_terminal and time.monotonic() > log_at:
                    log_at += _LOG_PROGRESS_SECONDS
                    left = bar.tasks[0].time_remaining
                    say(f"{files}, {done / total:.0%}" + (f", ETA {_clock(left)}" if left else ""))

    def _top_up(self) -> None:
        while self._waiting and len(self._active) < _ACTIVE_JOBS:
            planned = self._waiting.popleft()
            self._active.append((self.ledger.jobs.submit(planned.submission), planned))
            self.tickets.send("prepare", self._model)

    def _report(self, job_id: str, entry: Input, bar: Progress) -> None:
        if error := self.ledger.views.job(job_id).error:
            complain(f"{entry.name}: {error.message} ({error.code})")
            return
        transcript = self.ledger.views.transcript(job_id)
        for warning in transcript.warnings:
            say(
                f"warning: {entry.name} at {_clock(warning.start)}: {warning.message} ({warning.code})",
                "yellow",
            )
        if not self._outputs.folder:
            bar.stop()  # It would draw over the text.
        self._outputs.write(entry, transcript)
        bar.start()
        self.succeeded += 1
        self.audio_seconds += transcript.duration


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
