"""Standard error: messages, progress bars and logs. Standard output is for results alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NoReturn

import structlog
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from structlog.typing import EventDict, Processor

from stenopool.errors import printable
from stenopool.transcript import Notice, Segment

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def complain(message: str) -> None:
    say(f"error: {message}", "red")


def warn_of(name: str, notice: Notice) -> None:
    say(f"warning: {name} at {clock(notice.start)}: {notice.message} ({notice.code})", "yellow")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def live_line(segment: Segment) -> str:
    channel = "" if segment.channel is None else f"Channel {segment.channel}: "
    return printable(f"[{clock(segment.start)}] {channel}{segment.text}")


@contextmanager
def paused(bar: Progress) -> Iterator[None]:
    """It would draw over what goes to standard output."""
    if bar.disable:
        yield
        return
    bar.stop()
    yield
    bar.start()


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("ETA"),
        TimeRemainingColumn(compact=True),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    )


def configure_logs() -> None:
    """Lines for people on a terminal, JSON elsewhere. Tracebacks show no locals, which hold transcripts."""
    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    for_people = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    renderer = for_people if console.is_terminal else structlog.processors.JSONRenderer()
    # Through `logging`, which drops a line that a full disk refuses instead of raising in the worker.
    structlog.configure(
        [*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("stenopool"),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("stenopool").setLevel(logging.INFO)


def show_only_troubles() -> None:
    """In place of a log: once, each cause that holds the work up while it is tried again."""
    said: set[str] = set()

    def show(logger: object, level: str, event: EventDict) -> NoReturn:
        cause = event.get("message") or event.get("exception")
        if level != "info" and cause and cause not in said:
            said.add(cause)
            say(f"warning: {cause} Trying again.", "yellow")
        raise structlog.DropEvent

    structlog.configure([structlog.processors.format_exc_info, show])
    logging.basicConfig(level=logging.ERROR)
