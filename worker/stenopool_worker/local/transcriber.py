"""This module is `stenopool.Transcriber` and `stenopool.transcribe`, which need no server.

The work runs on threads and uses no event loop, so it may be called where one is running, as in a notebook.
"""

import secrets
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, cast, overload

import numpy as np
import structlog
from structlog.typing import EventDict
from tqdm import tqdm

from stenopool.client.requests import as_fields
from stenopool.errors import StenopoolError
from stenopool.job import Progress, Session
from stenopool.options import JobOptions, parse_options
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import Settings, read_settings
from stenopool.transcript import Segment, Transcript
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.local.follow import InFlight, follow
from stenopool_worker.local.recordings import Recording, location_of, open_source
from stenopool_worker.local.runner import LocalRunner

_JOBS_AT_ONCE = 64  # Enough to fill any inference batch. It bounds the temporary copies of a long iterable.
_BAR = "Transcribing {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
_BAR_WITHOUT_TOTAL = "Transcribed {n:.0f} in {elapsed}"


@dataclass(eq=False)
class _Item:
    recording: Recording  # Emptied on submission, so that the memory of an array or of bytes can be freed.
    location: str | None
    copies: Path
    job_id: str = ""


class Transcriber:
    """A transcriber keeps its model loaded until it is closed. Threads may share one."""

    def __init__(self, model: str | None = None, *, settings: Settings | None = None, **options: Any) -> None:
        """Load the model. `options` are job options, which are the defaults of every call."""
        _log_through_logging()
        self._settings = settings or read_settings()
        self._defaults = as_fields(None, options | {"model": model})
        self._runner = LocalRunner(self._settings, partial(load_engine, self._settings))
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

        `sample_rate` applies to an array. `progress` turns the bar on or off, which by default shows on a
        terminal and in a notebook.
        """
        chosen = self._options(options, fields)
        watch = _Callbacks(on_progress, on_segment) if on_progress or on_segment else None
        (transcript,) = self._results([source], chosen, sample_rate, progress, watch=watch)
        return cast(Transcript, transcript)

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

        A bad recording's error is raised when its turn comes. With `return_exceptions`, it is yielded.
        """
        if isinstance(sources, str | bytes | Path) or (isinstance(sources, np.ndarray) and sources.ndim < 2):
            raise StenopoolError("invalid_source", "map takes several recordings. For one, use transcribe.")
        return self._results(
            sources, self._options(options, fields), sample_rate, progress, return_exceptions
        )

    def _options(self, options: JobOptions | None, given: Mapping[str, Any]) -> JobOptions:
        self._runner.check_open()
        self._runner.check(chosen := parse_options(self._defaults | as_fields(options, given)))
        return chosen

    def _results(
        self,
        sources: Iterable[Recording],
        options: JobOptions,
        sample_rate: int,
        progress: bool | None,
        return_exceptions: bool = False,
        watch: Callable[[_Item, Session], None] | None = None,
    ) -> Iterator[Transcript | StenopoolError]:
        items = (_Item(one, location_of(one), self._folder / secrets.token_hex(8)) for one in sources)
        unfinished, ended = set[_Item](), 0

        def submit(item: _Item) -> str | StenopoolError:
            unfinished.add(item)
            return self._submit(item, options, sample_rate)

        def show(in_flight: Sequence[InFlight[_Item]]) -> None:
            bar.update(ended + sum(one.progress for one in in_flight) - bar.n)

        outcomes = follow(
            self._runner, items, submit, at_once=_JOBS_AT_ONCE, in_order=True, on_poll=show, on_session=watch
        )
        try:
            with _progress_bar(len(sources) if isinstance(sources, Sized) else None, progress) as bar:
                for item, outcome in outcomes:
                    if isinstance(outcome, StenopoolError) and not return_exceptions:
                        raise outcome
                    result = outcome if isinstance(outcome, StenopoolError) else self._transcript(item)
                    unfinished.remove(item)
                    self._discard(item)
                    ended += 1
                    yield result
        finally:
            for item in unfinished:
                self._discard(item)

    def _submit(self, item: _Item, options: JobOptions, sample_rate: int) -> str | StenopoolError:
        self._runner.check_open()
        recording, item.recording = item.recording, b""
        try:
            name, source = open_source(recording, sample_rate, item.copies, self._settings.max_source_bytes)
            item.job_id = self._runner.submit(name, source, options)
        except StenopoolError as error:
            message = f"{item.location}: {error.message}" if item.location else error.message
            error.message, error.args = message, (message,)
            return error
        return item.job_id

    def _transcript(self, item: _Item) -> Transcript:
        return replace(self._runner.transcript(item.job_id), source=item.location)

    def _discard(self, item: _Item) -> None:
        if item.job_id and self._close.alive:
            self._runner.delete(item.job_id)
        shutil.rmtree(item.copies, ignore_errors=True)


def transcribe(source: Recording, options: JobOptions | None = None, **fields: Any) -> Transcript:
    """Load a model and return one transcript. The arguments are those of `Transcriber.transcribe`."""
    # The transcriber gets the job options, because they decide which model `auto` loads.
    job_fields = {name: fields.pop(name) for name in JobOptions.model_fields if name in fields}
    with Transcriber(**as_fields(options, job_fields)) as transcriber:
        return transcriber.transcribe(source, **fields)


@dataclass
class _Callbacks:
    """The caller's callbacks get each new segment of a job, and each change of its progress."""

    on_progress: Callable[[Progress], object] | None
    on_segment: Callable[[Segment], object] | None
    last: Progress | None = None

    def __call__(self, _: _Item, session: Session) -> None:
        now = Progress(*(getattr(session, field.name) for field in fields(Progress)))
        if self.on_segment:
            for segment in session.segments:
                self.on_segment(segment)
        if self.on_progress and replace(now, eta_seconds=None) != self.last:
            self.last = replace(now, eta_seconds=None)
            self.on_progress(now)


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
    """Drop the log lines of steps that fail only because the interpreter is shutting down."""
    if "cannot schedule new futures" in event.get("message", ""):
        raise structlog.DropEvent
    return event
