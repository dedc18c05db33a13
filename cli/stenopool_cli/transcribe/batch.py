"""This module submits a prefix or a manifest to a server as one batch, and collects its transcripts."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from rich.progress import Progress

from stenopool.batch import Batch, Entry
from stenopool.client import Client
from stenopool.errors import NotFound, StenopoolError
from stenopool.job import ACTIVE, CANCELLED
from stenopool.options import JobOptions
from stenopool.selection import Selection, safe_relative_path
from stenopool.settings import Settings
from stenopool_cli.console.terminal import (
    ProgressDisplay,
    format_counts,
    format_duration,
    paused,
    print_error,
    print_message,
    print_warning,
)
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.remote import WaitReporter, connect_with_retries, run_token
from stenopool_cli.transcribe.run_folder import run_folder

_POLL_SECONDS = 1
_COLLECT_SECONDS = 2  # Between two looks at the batch.


class _Unfinished(Exception):
    """Raising this keeps the run's folder, and so its batch. A new batch would do every row again."""


def transcribe_batch(
    settings: Settings,
    server: str,
    what: str | Path,
    options: JobOptions,
    selection: Selection,
    outputs: Outputs,
) -> bool:
    """Transcribe a prefix or a manifest, and return True if every recording succeeded."""
    started, chosen = time.monotonic(), selection.model_dump(exclude_defaults=True)
    outputs.several = True
    with (
        connect_with_retries(settings, server) as client,
        suppress(_Unfinished),
        run_folder(settings.home, [str(what)], options, server, chosen, _version(what)) as folder,
    ):
        prefix, manifest = (None, what) if isinstance(what, Path) else (what, None)
        key = run_token(folder).hex()
        batch = client.batches.submit(prefix, options, manifest=manifest, idempotency_key=key, **chosen)
        if batch.state == "cancelled" or batch.counts["failed"]:
            batch = client.batches.retry(batch)
        print_message(f"Following {batch.id}.")
        collector = _Collector(client, outputs)
        try:
            batch = _follow(client, batch, collector)
        except KeyboardInterrupt:
            print_message("Interrupted. The server keeps working. Run the same command to go on from here.")
            raise
        if manifest and batch.state != "succeeded":
            raise _Unfinished
    _print_summary(batch, time.monotonic() - started)
    return batch.state == "succeeded" and not collector.failures


def _version(what: str | Path) -> int:
    """Return a manifest's time of change, so that an edited one makes a new run."""
    return what.stat().st_mtime_ns if isinstance(what, Path) else 0


def _follow(client: Client, batch: Batch, collector: "_Collector") -> Batch:
    waits = WaitReporter()
    with ProgressDisplay() as display:
        while True:
            caught_up = collector.collect(batch, display.bar)
            if batch.state not in ACTIVE and caught_up:
                return batch
            ended = batch.total - batch.counts["queued"] - batch.counts["running"]
            display.show(f"{ended:,} of {batch.total:,}{'+' * (batch.stage == 'listing')}", batch.progress)
            waits.report(batch.waiting_for)
            time.sleep(_POLL_SECONDS * caught_up)
            batch = client.batches.get(batch)


def _print_summary(batch: Batch, seconds: float) -> None:
    if batch.error and batch.error.code != "jobs_failed":
        print_error(batch.error.message)
    audio, spent = format_duration(3600 * batch.audio_hours), format_duration(seconds)
    count = f"{batch.counts['succeeded']:,} of {batch.total:,}"
    print_message(f"Transcribed {count}: {audio} of audio in {spent}.")
    if skipped := format_counts(cast(dict[str, int], batch.skipped)):
        print_message(f"Skipped: {skipped}.")
    if batch.options.output and (batch.counts["succeeded"] or batch.skipped["unchanged"]):
        print_message(f"Exported to {batch.options.output.prefix}")
    if batch.counts["failed"]:
        print_message("Run the same command to try only the failures again.")


class _Collector:
    """This writes out a batch's entries in order as their jobs end, and those that an earlier batch did."""

    def __init__(self, client: Client, outputs: Outputs) -> None:
        self.failures = 0
        self._client, self._outputs, self._after = client, outputs, 0

    def collect(self, batch: Batch, bar: Progress) -> bool:
        """Collect for a short while, and return False if there is more to collect at once."""
        until = time.monotonic() + _COLLECT_SECONDS
        for entry in self._client.batches.entries(batch, after=self._after):
            if entry.state in ACTIVE or (
                batch.stage == "retrying" and entry.state in ("failed", "cancelled")
            ):
                return batch.state in ACTIVE  # If not, someone has just retried a job.
            try:
                self._take(entry, bar)
            except NotFound as error:
                self._report_failure(entry, error)
            self._after = entry.number
            if time.monotonic() > until:
                return False
        return True

    def _take(self, entry: Entry, bar: Progress) -> None:
        path = safe_relative_path(entry.path)
        # A recording that failed takes its name too, so that names stay the same from run to run.
        stem = self._outputs.stems.take(path) if entry.skipped in (None, "unchanged") else ""
        if entry.state in ("failed", "cancelled"):
            error = entry.error or CANCELLED
            self._report_failure(entry, StenopoolError(error.code, error.message))
        elif entry.job_id and self._outputs.wants_transcripts:
            job = self._client.job(entry.job_id)
            transcript = replace(self._client.transcript(job), metadata=entry.metadata)
            for warning in transcript.warnings:
                print_warning(entry.source, warning)
            options = job.options.model_copy(update={"metadata": entry.metadata})
            own, key = (
                Input(entry.source, path, stem=stem, options=options),
                f"{job.id}-{transcript.revision}",
            )
            with paused(bar, unless=not self._outputs.prints):
                self._outputs.write(own, key, transcript, partial(self._client.audio, job))
        elif entry.skipped == "unchanged" and self._outputs.wants_transcripts:
            raise NotFound("job_not_found", "It was done before, and its transcript has expired. Use --redo.")

    def _report_failure(self, entry: Entry, error: StenopoolError) -> None:
        self.failures += 1
        print_error(f"{entry.source}: {error.message} ({error.code})")
