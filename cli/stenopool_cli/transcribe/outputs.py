"""This module reports what becomes of a run's recordings, and prints their transcripts."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from stenopool.errors import NotFound, StenopoolError, printable
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.job import Job
from stenopool.transcript import Segment, Transcript
from stenopool_cli.console.terminal import (
    ProgressDisplay,
    live_line,
    print_error,
    print_message,
    print_notice,
)
from stenopool_cli.transcribe.inputs import Input, OutputNames
from stenopool_worker.local.follow import Backend

ReadAudio = Callable[[], Iterable[bytes]]


class Outputs:
    """Outputs print each transcript on standard output. The subclass `SavedOutputs` writes files instead.

    A `key` is a hash of a recording's version and its options, by which a later run recognises a transcript.
    """

    def __init__(self, formats: Sequence[str], style: Style, *, live: bool = False) -> None:
        self.live, self.several, self.succeeded = live, False, True
        self.wants_transcripts = self._prints = bool(formats)
        self.failures: dict[str, str] = {}  # The error code of each recording that failed, by its name.
        self.display = ProgressDisplay()
        self.stems = OutputNames()  # One for the whole run, so that no batch overwrites another's results.
        self._formats = {name: FORMATS[cast(FormatName, name)] for name in formats if name != "parquet"}
        self._style = style

    def report(
        self, backend: Backend, job: Job, name: str, entry: Input, key: str | None
    ) -> Transcript | None:
        """Print the warnings of a job that succeeded, write its transcript, and return the transcript."""
        try:
            transcript = backend.transcript(job.id)
            transcript = replace(transcript, source=entry.source, metadata=entry.options.metadata)
            for notice in transcript.warnings:
                print_notice(name, notice)
            self.write(entry, key, transcript, partial(backend.redacted_audio, job.id))
        except NotFound as error:  # Someone has deleted the job since it ended.
            self.report_failure(name, error)
            return None
        return transcript

    def report_failure(self, name: str, error: StenopoolError) -> None:
        self.failures[name] = error.code
        self.fail(f"{name}: {error.message} ({error.code})")

    def fail(self, message: str) -> None:
        self.succeeded = False
        print_error(message)

    def show_live(self, entry: Input, segments: Sequence[Segment]) -> None:
        """Print a line for each segment, on standard error if a format needs standard output."""
        name = f"{printable(entry.stem)} " if self.several else ""
        if lines := "".join(f"{name}{live_line(segment)}\n" for segment in segments):
            self.display.print(lines.encode(), sys.stderr if self._prints else sys.stdout)

    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None:
        for chosen in self._formats.values():
            content = chosen.content(transcript, self._style)
            banner = f"==> {entry.stem}.{chosen.extension} <=="
            if len(self._formats) > 1 or (self.several and not chosen.joins):
                content = f"{printable(banner)}\n".encode() + content + b"\n"
            elif self.several:  # A program will parse standard output, so the banner goes to standard error.
                print_message(banner)
            self.display.print(content, sys.stdout)

    def is_own_output(self, entry: Input) -> bool:
        return False

    def placed(self, entry: Input, keys: Sequence[str], *, is_redacted: bool) -> Input | None:
        """Return the entry with the stem that it may write to, or report why it may not and return None.

        `keys` are those of the transcripts that would do for it.
        """
        return entry

    def has_files(self, entry: Input, key: str) -> bool:
        """Say whether the recording's files or table rows are from the transcript with this key."""
        return False

    def complete_from_earlier_run(self, entry: Input, key: str) -> bool:
        """Write what the recording still lacks without transcribing it, and say whether that was possible."""
        return False

    def keep(self, entry: Input, key: str | None, transcript: Transcript) -> None:
        """Make sure that a later run can find a transcript that has just been written."""

    def finish(self) -> None:
        """Write and print what concerns the whole run."""
