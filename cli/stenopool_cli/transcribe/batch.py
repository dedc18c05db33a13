"""This module submits a prefix or a manifest to a server as one batch, and collects its transcripts."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stenopool.batch import Batch, Entry
from stenopool.errors import NotFound, StenopoolError
from stenopool.job import ACTIVE, CANCELLED, MAX_IDS
from stenopool.options import JobOptions
from stenopool.selection import safe_relative_path
from stenopool_cli.console.terminal import format_counts, format_duration, print_error, print_message
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.remote import RemoteBackend
from stenopool_worker.local.follow import follow

_REFRESH_SECONDS = 1
_UNSUCCESSFUL = ("failed", "cancelled")


class BatchRun:
    def __init__(
        self, backend: RemoteBackend, outputs: Outputs, what: str | Path, options: JobOptions, **chosen: Any
    ) -> None:
        """Submit a prefix or a manifest, or find the batch of an earlier run and retry its failures."""
        self._backend, self._outputs, self._batches = backend, outputs, backend.client.batches
        prefix, manifest = (None, what) if isinstance(what, Path) else (what, None)
        key = backend.token.hex()
        self._batch = self._batches.submit(prefix, options, manifest=manifest, idempotency_key=key, **chosen)
        if self._batch.state == "cancelled" or self._batch.counts["failed"]:
            self._batch = self._batches.retry(self._batch)
        self._last_entry, self._next_refresh = 0, 0.0

    def collect(self) -> Batch:
        """Report the entries in their order as their jobs end, and return the batch once it has ended."""
        print_message(f"Following {self._batch.id}.")
        with self._outputs.display:
            while True:
                before = self._batch  # While a batch is active, its listing may add entries.
                self._follow(self._new_entries(before))
                if before.state not in ACTIVE:
                    return self._batch
                time.sleep(max(self._next_refresh - time.monotonic(), 0))
                self._refresh()

    def _follow(self, entries: Iterator[tuple[Entry, str]]) -> None:
        backend, outputs = self._backend, self._outputs
        outcomes = follow(backend, entries, _job_of, at_once=MAX_IDS, in_order=True, on_poll=self._refresh)
        for (entry, stem), outcome in outcomes:
            if isinstance(outcome, StenopoolError):
                outputs.report_failure(entry.source, outcome)
            elif outputs.wants_transcripts:
                options = outcome.options.model_copy(update={"metadata": entry.metadata})
                recording = Input(entry.source, safe_relative_path(entry.path), stem=stem, options=options)
                key, may_be_redacted = (
                    f"{outcome.id}-{outcome.revision}",
                    options.redacts or outcome.revision > 0,
                )
                if placed := outputs.placed(recording, [key], is_redacted=may_be_redacted):
                    outputs.report(backend, outcome, entry.source, placed, key)

    def _new_entries(self, batch: Batch) -> Iterator[tuple[Entry, str]]:
        """Yield each further entry that may have a failure or a transcript to report, with its stem."""
        for entry in self._batches.entries(batch, after=self._last_entry):
            if batch.stage == "retrying" and entry.state in _UNSUCCESSFUL:
                return  # The retry has not reached this entry yet.
            self._last_entry = entry.number
            self._refresh()
            if entry.skipped in (None, "unchanged"):
                # A recording that failed takes its name too, so that names stay the same from run to run.
                stem = self._outputs.stems.take(safe_relative_path(entry.path))
                is_wanted = self._outputs.wants_transcripts and (entry.job_id or entry.skipped)
                if is_wanted or entry.state not in (None, "succeeded"):
                    yield entry, stem

    def _refresh(self, _in_flight: object = None) -> None:
        """Read the batch again and show its progress, unless that was done a moment ago."""
        if time.monotonic() >= self._next_refresh:
            batch = self._batch = self._batches.get(self._batch)
            self._next_refresh = time.monotonic() + _REFRESH_SECONDS
            ended = batch.total - batch.counts["queued"] - batch.counts["running"]
            more = "+" if batch.stage == "listing" else ""
            self._outputs.display.show(f"{ended:,} of {batch.total:,}{more}", batch.progress)
            self._backend.waits.report(batch.waiting_for)


def _job_of(listed: tuple[Entry, str]) -> str | StenopoolError:
    """Return the id of the job that the server has submitted for an entry, or the entry's failure."""
    entry, _ = listed
    if entry.state in _UNSUCCESSFUL:
        failure = entry.error or CANCELLED
        return StenopoolError(failure.code, failure.message)
    expired = NotFound("job_not_found", "It was done before, and its transcript has expired. Use --redo.")
    return entry.job_id or expired


def print_summary(batch: Batch, seconds: float) -> None:
    if batch.error and batch.error.code != "jobs_failed":
        print_error(batch.error.message)
    audio, spent = format_duration(3600 * batch.audio_hours), format_duration(seconds)
    count = f"{batch.counts['succeeded']:,} of {batch.total:,}"
    print_message(f"Transcribed {count}: {audio} of audio in {spent}.")
    if skipped := format_counts(batch.skipped):
        print_message(f"Skipped: {skipped}.")
    if batch.options.output and (batch.counts["succeeded"] or batch.skipped["unchanged"]):
        print_message(f"Exported to {batch.options.output.prefix}")
    if batch.counts["failed"]:
        print_message("Run the same command to try only the failures again.")
