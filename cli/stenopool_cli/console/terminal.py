"""This module prints results on standard output, and messages and progress bars on standard error."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from stenopool.errors import printable
from stenopool.segments import Notice, Segment, label_of

_LOG_PROGRESS_SECONDS = 30

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_message(message: str, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def print_error(message: str) -> None:
    print_message(f"error: {message}", "red")


def print_warning(name: str, notice: Notice) -> None:
    print_message(
        f"warning: {name} at {format_duration(notice.start)}: {notice.message} ({notice.code})", "yellow"
    )


def format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def format_time(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else ""


def format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(str(cell))) for cell in row))
    if rows:
        Console(width=10_000).print(table)  # An id that is cut or folded cannot be copied.
    else:
        print_message(if_empty)


def print_fields(facts: Iterable[tuple[str, str | None]]) -> None:
    told = [(label, value) for label, value in facts if value]
    width = max(len(label) for label, _ in told) + 1
    for label, value in told:
        print(f"{label:<{width}}{printable(value)}")


def live_line(segment: Segment) -> str:
    label = f"{label_of(segment)}: " if label_of(segment) else ""
    return printable(f"[{format_duration(segment.start)}] {label}{segment.text}")


@contextmanager
def paused(bar: Progress, *, unless: bool = False) -> Iterator[None]:
    """Hide the bar during the block, since it would draw over what goes to standard output."""
    if bar.disable or unless:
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


class ProgressDisplay:
    """This shows a progress bar on a terminal, and elsewhere prints a line now and then."""

    def __enter__(self) -> Self:
        self.bar = progress_bar().__enter__()
        self._task, self._log_at = self.bar.add_task("", total=1), time.monotonic() + _LOG_PROGRESS_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.__exit__(None, None, None)

    def show(self, count: str, share: float) -> None:
        self.bar.update(self._task, completed=share, description=count)
        if not console.is_terminal and time.monotonic() > self._log_at:
            self._log_at += _LOG_PROGRESS_SECONDS
            left = self.bar.tasks[0].time_remaining
            print_message(f"{count}, {share:.0%}" + (f", ETA {format_duration(left)}" if left else ""))
