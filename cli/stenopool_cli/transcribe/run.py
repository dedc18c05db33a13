"""This module plans a run of `stenopool transcribe`, chooses its backend, and follows its jobs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from stenopool.errors import StenopoolError, Unavailable
from stenopool.job import MAX_IDS, Session
from stenopool.options import IMMATERIAL, JobOptions
from stenopool.selection import Selection
from stenopool.settings import AUTO, Settings
from stenopool.storage.sources import Source
from stenopool_cli.console.terminal import format_duration, print_message
from stenopool_cli.transcribe.inputs import Input, from_rows, gather, has_paths, is_prefix, read_rows
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.run_folder import folder_of, is_pipe, run_folder, source_of
from stenopool_worker.local.follow import Backend, InFlight, follow

if TYPE_CHECKING:
    from stenopool_worker.engines.interface import Engine

_LOCAL_JOBS_AT_ONCE = 256  # Enough to fill any inference batch, and few enough to poll cheaply.
_TYPICAL_BYTES_PER_SECOND = 16_000


@dataclass(frozen=True)
class PlannedJob:
    entry: Input
    source: Source
    key: str  # The idempotency key, which finds the job again after an interruption.
    transcript_key: str | None  # Finds an earlier run's outputs. None if the recording's version is unknown.
    other_keys: Sequence[str] = ()  # The keys of other transcripts that will do.

    @property
    def weight(self) -> int:
        """Return the recording's size, which stands in for its duration in the progress bar."""
        start, end, size = self.entry.options.start, self.entry.options.end, self.source.size or 1
        return min(size, ceil((end - start) * _TYPICAL_BYTES_PER_SECOND)) if end else size


class _KeepRunFolder(Exception):
    """Raising this keeps a run's folder, so that the next run retries the same batch and makes no new one."""


@dataclass(frozen=True)
class Run:
    settings: Settings
    server: str | None
    options: JobOptions
    selection: Selection
    outputs: Outputs
    load: "Callable[[str], Engine] | None" = None  # This keeps the models loaded from one run to the next.

    def transcribe(self, sources: Sequence[str], manifest: Path | None, columns: Sequence[str] = ()) -> None:
        """Transcribe the sources and the manifest's rows. `outputs.succeeded` then says whether all did.

        On a server, a prefix becomes a batch. So does a manifest, unless it names files that need uploading.
        """
        if not self.server and (self.options.output or self.options.webhook_url):
            raise StenopoolError("invalid_option", "--output and --webhook-url need --server.")
        batches: list[str | Path] = [source for source in sources if self.server and is_prefix(source)]
        single = [source for source in sources if source not in batches]
        rows = read_rows(manifest, columns) if manifest else []
        found = gather(single, self.selection)
        # A pattern such as *.wav also names earlier outputs. Outputs that are named alone are meant.
        found = [entry for entry in found if not self.outputs.is_own_output(entry)] or found
        inputs = [replace(entry, options=self.options) for entry in found]
        if manifest and self.server and not has_paths(rows):
            batches.append(manifest)
        elif manifest:
            single.append(str(manifest))
            inputs += from_rows(rows, manifest.parent, self.options)
        if batches and self.outputs.live:
            raise StenopoolError("invalid_option", "--live follows single recordings, not a server's batch.")
        if single:
            self.transcribe_each(single, inputs)
        for what in batches:
            self._transcribe_batch(what, columns if what is manifest else ())
        self.outputs.finish()

    def transcribe_each(self, sources: Sequence[str], inputs: Sequence[Input]) -> None:
        for named in self._with_each_model(self.options):
            if named.model and folder_of(self.settings.home, sources, named, self.server).exists():
                # An interrupted run goes on with the model that it began with.
                settings = self.settings.model_copy(update={"models": [named.model]})
                replace(self, settings=settings).transcribe_each(sources, inputs)
                return
        started, stems = time.monotonic(), self.outputs.stems
        if not inputs:
            raise StenopoolError("no_recordings", f"There are no recordings in {', '.join(sources)}.")
        inputs = [replace(entry, stem=stems.first_free(PurePosixPath(entry.stem))) for entry in inputs]
        self.outputs.several = len(inputs) > 1
        with run_folder(self.settings.home, sources, self._with_model(self.options), self.server) as folder:
            plan = list(self._plan(inputs, folder))
            due = [planned for planned in plan if not self._is_done(planned)]
            lengths = self._run_jobs(folder, due) if due else []
        if done := len(plan) - len(due):
            print_message(f"Skipped {done:,} of {len(inputs):,}, done before. --redo transcribes them again.")
        if tried := len(inputs) - done:
            audio, spent = format_duration(sum(lengths)), format_duration(time.monotonic() - started)
            print_message(f"Transcribed {len(lengths)} of {tried}: {audio} of audio in {spent}.")

    def _transcribe_batch(self, what: str | Path, columns: Sequence[str]) -> None:
        from stenopool_cli.transcribe.batch import BatchRun, print_summary
        from stenopool_cli.transcribe.remote import remote_backend

        assert self.server
        started, chosen = time.monotonic(), self.selection.model_dump(exclude_defaults=True)
        chosen |= {"column": list(columns)} if columns else {}
        version = what.stat().st_mtime_ns if isinstance(what, Path) else 0  # An edited manifest is a new run.
        self.outputs.several = True
        with (
            suppress(_KeepRunFolder),
            run_folder(self.settings.home, [str(what)], self.options, self.server, chosen, version) as folder,
            self._resumable(),
            remote_backend(self.settings, self.server, folder) as backend,
        ):
            batch = BatchRun(backend, self.outputs, what, self.options, **chosen).collect()
            if isinstance(what, Path) and batch.state != "succeeded":
                raise _KeepRunFolder
        print_summary(batch, time.monotonic() - started)
        self.outputs.succeeded &= batch.state == "succeeded"

    def _is_done(self, planned: PlannedJob) -> bool:
        key = planned.transcript_key
        if not key or planned.entry.options.output or planned.entry.options.webhook_url:
            return False  # An export or a webhook needs a new job.
        written = (one for one in (key, *planned.other_keys) if self.outputs.has_files(planned.entry, one))
        return self.outputs.complete_from_earlier_run(planned.entry, next(written, key))

    def _run_jobs(self, folder: Path, plan: Sequence[PlannedJob]) -> list[float]:
        """Run the jobs and report each as it ends. Return the seconds of audio of each that succeeded."""
        outputs, total_weight = self.outputs, sum(planned.weight for planned in plan)
        ended, ended_weight, lengths = 0, 0, []

        def show_progress(in_flight: Sequence[InFlight[PlannedJob]]) -> None:
            weight = ended_weight + sum(one.progress * one.item.weight for one in in_flight)
            outputs.display.show(f"{ended} of {len(plan)}", weight / total_weight)

        def show_segments(planned: PlannedJob, session: Session) -> None:
            outputs.show_live(planned.entry, session.segments)

        with self._resumable(), self._backend(folder, plan) as backend, outputs.display:
            for planned, outcome in follow(
                backend,
                plan,
                partial(_submit, backend),
                at_once=MAX_IDS if self.server else _LOCAL_JOBS_AT_ONCE,
                in_order=False,
                on_poll=show_progress,
                on_session=show_segments if outputs.live else None,
            ):
                entry, key = planned.entry, planned.transcript_key
                ended, ended_weight = ended + 1, ended_weight + planned.weight
                if isinstance(outcome, StenopoolError):
                    outputs.report_failure(entry.name, outcome)
                elif transcript := outputs.report(backend, outcome, entry.name, entry, key):
                    outputs.keep(entry, key, transcript)
                    lengths.append(transcript.duration - entry.options.start)
        return lengths

    def _backend(self, folder: Path, plan: Sequence[PlannedJob]) -> AbstractContextManager[Backend]:
        if self.server:  # Each backend is imported only if it is used, which keeps the start quick.
            from stenopool_cli.transcribe.remote import remote_backend

            return remote_backend(self.settings, self.server, folder)
        from stenopool_cli.transcribe.local import local_backend

        return local_backend(
            self.settings, folder, {planned.key: planned.entry.options for planned in plan}, self.load
        )

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            meanwhile = " The server keeps working." if self.server else ""
            print_message(f"Interrupted.{meanwhile} Run the same command to go on from here.")
            raise

    def _plan(self, inputs: Sequence[Input], folder: Path) -> Iterator[PlannedJob]:
        sources: dict[str, tuple[Source, str]] = {}  # The rows of a dataset share their recordings.
        for entry in inputs:
            # A server reads an S3 object itself, so this machine needs no credentials for the bucket.
            on_server = self.server and entry.location.startswith("s3://")
            try:
                source, version = sources[entry.location] = sources.get(entry.location) or (
                    (Source(entry.location), entry.location)
                    if on_server
                    else source_of(entry, folder, self.settings.max_source_bytes)
                )
            except StenopoolError as error:
                self.outputs.report_failure(entry.name, error)
                continue
            options = self._with_model(entry.options)
            made_from, *others = (
                each.fingerprint(version, self.server, ignoring=IMMATERIAL)
                for each in (options, *self._with_each_model(entry.options))
            )
            key = options.fingerprint(version) if entry.is_row else version
            entry = replace(entry, content=version) if is_pipe(entry.location) else entry
            if placed := self.outputs.placed(entry, [made_from, *others], is_redacted=options.redacts):
                yield PlannedJob(placed, source, key, None if on_server else made_from, others)

    def _with_each_model(self, options: JobOptions) -> list[JobOptions]:
        """If the choice is left to the default `auto`, return the options with each model that it may choose.

        The user has asked for no particular model, so work that one of those has done is not done again.
        """
        if self.server or options.model or self.settings.models[0] != AUTO:
            return []
        return [options.model_copy(update={"model": model}) for model in self.settings.offered_models]

    def _with_model(self, options: JobOptions) -> JobOptions:
        model = options.model if self.server else options.model or self.settings.models[0]
        return options.model_copy(update={"model": model})


def _submit(backend: Backend, planned: PlannedJob) -> str | StenopoolError:
    try:
        return backend.submit(planned.entry.path.name, planned.source, planned.entry.options, planned.key)
    except StenopoolError as error:
        is_about_recording = planned.entry.is_row or error.param in (None, "source", "file")
        if isinstance(error, Unavailable) or not is_about_recording:
            raise  # Every other recording would get the same error.
        return error
