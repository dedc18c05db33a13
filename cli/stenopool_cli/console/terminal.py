"""This module prints results on standard output, and messages and progress bars on standard error."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Self, TextIO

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


def print_warning(message: str) -> None:
    print_message(f"warning: {message}", "yellow")


def print_notice(name: str, notice: Notice) -> None:
    print_warning(f"{name} at {format_duration(notice.start)}: {notice.message} ({notice.code})")


def format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def format_time(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else ""


def format_counts(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(str(cell))) for cell in row))
    if rows:
        Console(width=10_000).print(table)  # So wide that no id is wrapped, which would spoil a copy.
    else:
        print_message(if_empty)


def print_fields(facts: Iterable[tuple[str, str | None]]) -> None:
    shown = [(label, value) for label, value in facts if value]
    width = max(len(label) for label, _ in shown) + 1
    for label, value in shown:
        print(f"{label:<{width}}{printable(value)}")


def live_line(segment: Segment) -> str:
    label = f"{label_of(segment)}: " if label_of(segment) else ""
    return printable(f"[{format_duration(segment.start)}] {label}{segment.text}")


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
    """In its `with` block, a display shows a progress bar on a terminal, and a periodic line elsewhere."""

    def __init__(self) -> None:
        self._bar = progress_bar()

    def __enter__(self) -> Self:
        self._task = self._bar.add_task("", total=1)
        self._log_at = time.monotonic() + _LOG_PROGRESS_SECONDS
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.__exit__(None, None, None)
        self._bar.remove_task(self._task)

    def show(self, label: str, share: float) -> None:
        self._bar.update(self._task, completed=share, description=label)
        if not console.is_terminal and time.monotonic() > self._log_at:
            self._log_at += _LOG_PROGRESS_SECONDS
            left = self._bar.tasks[0].time_remaining
            print_message(f"{label}, {share:.0%}" + (f", ETA {format_duration(left)}" if left else ""))

    def print(self, content: bytes, stream: TextIO) -> None:
        """Write to the stream with the bar hidden, since the bar would draw over what is written."""
        if is_shown := self._bar.live.is_started:
            self._bar.stop()
        stream.buffer.write(content)
        stream.buffer.flush()
        if is_shown:
            self._bar.start()
