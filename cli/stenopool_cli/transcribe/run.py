"""This module plans a run of `stenopool transcribe`, and chooses where its jobs run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from stenopool.errors import StenopoolError
from stenopool.options import IMMATERIAL, JobOptions
from stenopool.selection import Selection
from stenopool.settings import Settings
from stenopool.storage.sources import Source
from stenopool_cli.console.terminal import format_duration, print_message
from stenopool_cli.transcribe.follow import JobFollower, PlannedJob, Runner, print_failure
from stenopool_cli.transcribe.inputs import Input, from_rows, gather, has_paths, is_prefix, read_rows
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.run_folder import run_folder, source_of


@dataclass(frozen=True)
class Run:
    settings: Settings
    server: str | None
    options: JobOptions
    selection: Selection
    outputs: Outputs

    def transcribe(self, sources: Sequence[str], manifest: Path | None) -> bool:
        """Transcribe the sources and the manifest's rows, and return True if every recording succeeded.

        On a server, a prefix becomes a batch. So does a manifest, unless it names files that need uploading.
        """
        if not self.server and (self.options.output or self.options.webhook_url):
            raise StenopoolError("invalid_option", "--output and --webhook-url need --server.")
        whole: list[str | Path] = [source for source in sources if self.server and is_prefix(source)]
        single, rows = (
            [source for source in sources if source not in whole],
            read_rows(manifest) if manifest else [],
        )
        inputs = [replace(entry, options=self.options) for entry in gather(single, self.selection)]
        if manifest and self.server and not has_paths(rows):
            whole.append(manifest)
        elif manifest:
            single.append(str(manifest))
            inputs += from_rows(rows, manifest.parent, self.options)
        if whole and self.outputs.live:
            raise StenopoolError("invalid_option", "--live follows single recordings, not a server's batch.")
        results = [self.transcribe_each(single, inputs)] if single else []
        if self.server and whole:
            from stenopool_cli.transcribe.batch import transcribe_batch

            own = self.options, self.selection, self.outputs
            results += [transcribe_batch(self.settings, self.server, what, *own) for what in whole]
        self.outputs.finish()
        return all(results) and self.outputs.succeeded

    def transcribe_each(self, sources: Sequence[str], inputs: Sequence[Input]) -> bool:
        started, outputs = time.monotonic(), self.outputs
        if not inputs:
            raise StenopoolError("no_recordings", f"There are no recordings in {', '.join(sources)}.")
        inputs = [
            replace(entry, stem=outputs.stems.first_free(PurePosixPath(entry.stem))) for entry in inputs
        ]
        outputs.several = len(inputs) > 1
        with run_folder(self.settings.home, sources, self._with_model(self.options), self.server) as folder:
            plan = list(self._plan(inputs, folder))
            due = [planned for planned in plan if not self._is_done(planned)]
            succeeded, audio_seconds = self._follow(folder, due) if due else (0, 0)
        if done := len(plan) - len(due):
            print_message(f"Skipped {done:,} of {len(inputs):,}, done before. --redo transcribes them again.")
        if done < len(inputs):
            audio, spent = format_duration(audio_seconds), format_duration(time.monotonic() - started)
            print_message(f"Transcribed {succeeded} of {len(inputs) - done}: {audio} of audio in {spent}.")
        return done + succeeded == len(inputs)

    def _is_done(self, planned: PlannedJob) -> bool:
        key = planned.transcript_key
        if not key or planned.entry.options.output or planned.entry.options.webhook_url:
            return False  # Only a job does what these ask for.
        return self.outputs.complete_from_earlier_run(planned.entry, key)

    def _follow(self, folder: Path, plan: Sequence[PlannedJob]) -> tuple[int, float]:
        runner = self._runner()
        follower = JobFollower(runner, plan, self.outputs)
        try:
            with runner.running(folder, plan):
                follower.follow()
        except KeyboardInterrupt:
            meanwhile = " The server keeps working." if self.server else ""
            print_message(f"Interrupted.{meanwhile} Run the same command to go on from here.")
            raise
        return follower.succeeded, follower.audio_seconds

    def _runner(self) -> Runner:
        if self.server:
            from stenopool_cli.transcribe.remote import RemoteRunner

            return RemoteRunner(self.settings, self.server)
        from stenopool_cli.transcribe.local import MachineRunner

        return MachineRunner(self.settings)

    def _plan(self, inputs: Sequence[Input], folder: Path) -> Iterator[PlannedJob]:
        sources: dict[str, tuple[Source, str]] = {}  # The rows of a dataset share their recordings.
        for entry in inputs:
            on_server = self.server and entry.location.startswith("s3://")  # Only it needs the credentials.
            try:
                source, version = sources[entry.location] = sources.get(entry.location) or (
                    (Source(entry.location), entry.location)
                    if on_server
                    else source_of(entry, folder, self.settings.max_source_bytes)
                )
            except StenopoolError as error:
                print_failure(entry, error)
                continue
            options = self._with_model(entry.options)
            made_from = options.fingerprint(version, self.server, ignoring=IMMATERIAL)
            key = options.fingerprint(version) if entry.is_row else version
            yield PlannedJob(entry, source, key, None if on_server else made_from)

    def _with_model(self, options: JobOptions) -> JobOptions:
        model = options.model if self.server else options.model or self.settings.models[0]
        return options.model_copy(update={"model": model})
