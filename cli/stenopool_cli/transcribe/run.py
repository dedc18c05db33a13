"""This module plans a run of `stenopool transcribe`, and chooses where its jobs run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from stenopool.errors import StenopoolError
from stenopool.options import JobOptions
from stenopool.selection import Selection
from stenopool.settings import Settings
from stenopool.storage.sources import Source
from stenopool_cli.console.terminal import format_duration, print_message
from stenopool_cli.transcribe.follow import JobFollower, PlannedJob, Runner, print_failure
from stenopool_cli.transcribe.inputs import Input, gather, is_prefix
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.run_folder import run_folder, source_of


def transcribe_all(
    settings: Settings,
    server: str | None,
    sources: Sequence[str | Path],
    options: JobOptions,
    selection: Selection,
    outputs: Outputs,
) -> bool:
    """Transcribe the sources, of which a Path is a manifest, and return True if every recording succeeded."""
    whole = [source for source in sources if isinstance(source, Path) or (server and is_prefix(source))]
    single = [str(source) for source in sources if source not in whole]
    if not server and (whole or options.output or options.webhook_url):
        raise StenopoolError("invalid_option", "--manifest, --output and --webhook-url need --server.")
    if whole and outputs.live:
        raise StenopoolError(
            "invalid_option", "--live follows single recordings, not a prefix or a manifest."
        )
    results = [_transcribe_each(settings, server, single, options, selection, outputs)] if single else []
    if server and whole:
        from stenopool_cli.transcribe.batch import transcribe_batch

        results += [transcribe_batch(settings, server, what, options, selection, outputs) for what in whole]
    return all(results)


def _transcribe_each(
    settings: Settings,
    server: str | None,
    sources: Sequence[str],
    options: JobOptions,
    selection: Selection,
    outputs: Outputs,
) -> bool:
    started, inputs = time.monotonic(), gather(sources, selection)
    if not inputs:
        raise StenopoolError("no_recordings", f"There are no recordings in {', '.join(sources)}.")
    inputs = [replace(entry, stem=outputs.stems.first_free(PurePosixPath(entry.stem))) for entry in inputs]
    outputs = replace(outputs, several=len(inputs) > 1)
    outputs.check()
    runner = _runner(settings, server, options)
    with run_folder(settings.home, sources, runner.options, server) as folder:
        plan = list(_plan(inputs, folder, settings.max_source_bytes, on_server=bool(server)))
        follower = JobFollower(runner, plan, outputs)
        try:
            with runner.running(folder, plan):
                follower.follow()
        except KeyboardInterrupt:
            meanwhile = " The server keeps working." if server else ""
            print_message(f"Interrupted.{meanwhile} Run the same command to go on from here.")
            raise
    audio, spent = format_duration(follower.audio_seconds), format_duration(time.monotonic() - started)
    print_message(f"Transcribed {follower.succeeded} of {len(inputs)}: {audio} of audio in {spent}.")
    return follower.succeeded == len(inputs)


def _runner(settings: Settings, server: str | None, options: JobOptions) -> Runner:
    if server:
        from stenopool_cli.transcribe.remote import RemoteRunner

        return RemoteRunner(settings, server, options)
    from stenopool_cli.transcribe.local import LocalRunner

    return LocalRunner(settings, options)


def _plan(inputs: list[Input], folder: Path, max_bytes: int, *, on_server: bool) -> Iterator[PlannedJob]:
    for entry in inputs:
        try:
            if on_server and entry.location.startswith("s3://"):  # Only the server needs the credentials.
                yield PlannedJob(entry, Source(entry.location), entry.location)
            else:
                yield PlannedJob(entry, *source_of(entry, folder, max_bytes))
        except StenopoolError as error:
            print_failure(entry, error)
