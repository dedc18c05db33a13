"""This module is `stenopool.Transcriber` and `stenopool.transcribe`, which need no server.

The work runs on threads and uses no event loop, so it may be called where one is running, as in a notebook.
"""

import secrets
import shutil
import sys
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, overload

import numpy as np
import structlog
from structlog.typing import EventDict
from tqdm import tqdm

from stenopool.client.requests import as_fields
from stenopool.errors import StenopoolError
from stenopool.job import JobFailed, Progress
from stenopool.options import JobOptions, parse_options
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import Settings, read_settings
from stenopool.transcript import Segment, Transcript
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.local.recordings import Recording, location_of, open_source
from stenopool_worker.local.runner import LocalRunner

_JOBS_AT_ONCE = 64  # This fills any inference batch, and bounds the copies of a long iterable.
_BAR = "Transcribing {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
_BAR_WITHOUT_TOTAL = "Transcribed {n:.0f} in {elapsed}"


@dataclass
class _Submitted:
    location: str | None
    copies: Path
    job_id: str = ""
    error: StenopoolError | None = None


class Transcriber:
    """A transcriber keeps its model loaded until it is closed. Threads may share one."""

    def __init__(self, model: str | None = None, *, settings: Settings | None = None, **options: Any) -> None:
        """Load the model. `options` are job options, which hold wherever a call gives no others."""
        _log_through_logging()
        self._settings, self._defaults = (
            settings or read_settings(),
            as_fields(None, options | {"model": model}),
        )
        self._open_runner: LocalRunner | None = LocalRunner(
            self._settings, partial(load_engine, self._settings)
        )
        self._runner.check(parse_options(self._defaults))
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stenopool-")))
            stack.enter_context(self._runner.running(self._folder, joins=True))
            self._close = weakref.finalize(self, stack.pop_all().close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the work, remove the temporary files, and let go of the model."""
        self._close()
        self._open_runner = None

    @property
    def _runner(self) -> LocalRunner:
        if not self._open_runner:
            raise StenopoolError("transcriber_closed", "This Transcriber has been closed.")
        return self._open_runner

    def transcribe(
        self,
        source: Recording,
        options: JobOptions | None = None,
        *,
        sample_rate: int = SAMPLE_RATE,
        progress: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        on_segment: Callable[[Segment], object] | None = None,
        **fields: Any,
    ) -> Transcript:
        """Return a recording's transcript, or raise JobFailed. `fields` are job options.

        `sample_rate` is an array's. A bar shows on a terminal and in a notebook, unless `progress` decides.
        """
        chosen = self._options(options, fields)
        watch = (
            partial(_Watcher(on_progress, on_segment), self._runner) if on_progress or on_segment else None
        )
        with closing(self._results([source], chosen, sample_rate, progress, watch)) as results:
            return _raised(next(results))

    __call__ = transcribe

    @overload
    def map(
        self,
        sources: Iterable[Recording],
        options: JobOptions | None = None,
        *,
        return_exceptions: Literal[False] = False,
        **fields: Any,
    ) -> Iterator[Transcript]: ...
    @overload
    def map(
        self,
        sources: Iterable[Recording],
        options: JobOptions | None = None,
        *,
        return_exceptions: Literal[True],
        **fields: Any,
    ) -> Iterator[Transcript | StenopoolError]: ...
    def map(
        self,
        sources: Iterable[Recording],
        options: JobOptions | None = None,
        *,
        return_exceptions: bool = False,
        sample_rate: int = SAMPLE_RATE,
        progress: bool | None = None,
        **fields: Any,
    ) -> Iterator[Transcript | StenopoolError]:
        """Yield the recordings' transcripts in their order. Their windows share inference batches.

        A bad recording raises its error in its turn or, with `return_exceptions`, yields it.
        """
        if isinstance(sources, str | bytes | Path) or (isinstance(sources, np.ndarray) and sources.ndim < 2):
            raise StenopoolError("invalid_source", "map takes several recordings. For one, use transcribe.")
        results = self._results(sources, self._options(options, fields), sample_rate, progress)
        return results if return_exceptions else _raising(results)

    def _options(self, options: JobOptions | None, given: Mapping[str, Any]) -> JobOptions:
        self._runner.check(chosen := parse_options(self._defaults | as_fields(options, given)))
        return chosen

    def _results(
        self,
        sources: Iterable[Recording],
        options: JobOptions,
        sample_rate: int,
        progress: bool | None,
        watch: Callable[[str], None] | None = None,
    ) -> Generator[Transcript | StenopoolError, None, None]:
        waiting, ended, submitted = iter(sources), 0, deque[_Submitted]()
        try:
            with _progress_bar(len(sources) if isinstance(sources, Sized) else None, progress) as bar:
                while True:
                    for source in islice(waiting, _JOBS_AT_ONCE - len(submitted)):
                        submitted.append(self._submit(source, options, sample_rate))
                    if not submitted:
                        return
                    active = self._runner.progress()
                    bar.update(ended + sum(active.get(one.job_id, 1) for one in submitted) - bar.n)
                    if watch and not submitted[0].error:
                        watch(submitted[0].job_id)
                    while submitted and submitted[0].job_id not in active:
                        result, ended = self._result(submitted[0]), ended + 1
                        self._discard(submitted.popleft())
                        yield result
        finally:
            for unfinished in submitted if self._close.alive else ():
                self._discard(unfinished)

    def _submit(self, recording: Recording, options: JobOptions, sample_rate: int) -> _Submitted:
        submitted = _Submitted(location_of(recording), self._folder / secrets.token_hex(8))
        try:
            name, source = open_source(
                recording, sample_rate, submitted.copies, self._settings.max_source_bytes
            )
            submitted.job_id = self._runner.submit(name, source, options)
        except StenopoolError as error:
            message = f"{submitted.location}: {error.message}" if submitted.location else error.message
            submitted.error = type(error)(error.code, message, error.param)
        return submitted

    def _result(self, submitted: _Submitted) -> Transcript | StenopoolError:
        if submitted.error:
            return submitted.error
        if (job := self._runner.ledger.job_queries.job(submitted.job_id)).state != "succeeded":
            return JobFailed(job)
        return replace(self._runner.ledger.job_queries.transcript(job.id), source=submitted.location)

    def _discard(self, submitted: _Submitted) -> None:
        if submitted.job_id:
            self._runner.delete(submitted.job_id)
        shutil.rmtree(submitted.copies, ignore_errors=True)


def transcribe(source: Recording, options: JobOptions | None = None, **fields: Any) -> Transcript:
    """Load a model and return one transcript. The arguments are those of `Transcriber.transcribe`."""
    with Transcriber(fields.get("model") or (options.model if options else None)) as transcriber:
        return transcriber.transcribe(source, options, **fields)


@dataclass
class _Watcher:
    """A watcher calls back with each change of a job's progress, and with each new segment."""

    on_progress: Callable[[Progress], object] | None
    on_segment: Callable[[Segment], object] | None
    cursor: int = 0
    last: Progress | None = None

    def __call__(self, runner: LocalRunner, job_id: str) -> None:
        session = runner.ledger.sessions.read(job_id, self.cursor)
        now, self.cursor = Progress(*(getattr(session, f.name) for f in fields(Progress))), session.cursor
        if self.on_segment:
            for segment in session.segments:
                self.on_segment(segment)
        if self.on_progress and replace(now, eta_seconds=None) != self.last:
            self.last = replace(now, eta_seconds=None)
            self.on_progress(now)


def _raised(result: Transcript | StenopoolError) -> Transcript:
    if isinstance(result, StenopoolError):
        raise result
    return result


def _raising(results: Generator[Transcript | StenopoolError, None, None]) -> Iterator[Transcript]:
    with closing(results):
        yield from map(_raised, results)


def _progress_bar(total: int | None, wanted: bool | None) -> "tqdm[Any]":
    shown = ("ipykernel" in sys.modules or sys.stderr.isatty()) if wanted is None else wanted
    return tqdm(total=total, disable=not shown, bar_format=_BAR if total else _BAR_WITHOUT_TOTAL, miniters=0)


def _log_through_logging() -> None:
    """Keep the workers' log off standard output, unless the program has set up structlog itself."""
    if not structlog.is_configured():
        render = structlog.processors.KeyValueRenderer()
        structlog.configure(
            [_drop_at_exit, structlog.processors.format_exc_info, render],
            logger_factory=structlog.stdlib.LoggerFactory(),
        )


def _drop_at_exit(logger: object, level: str, event: EventDict) -> EventDict:
    """Say nothing of the steps that fail because Python is ending while they run."""
    if "cannot schedule new futures" in event.get("message", ""):
        raise structlog.DropEvent
    return event
