"""This module shows the progress of a download or a conversion, as a bar on a terminal or else as lines."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

ProgressCallback = Callable[[float], None]  # The argument is the share of the work that is done, from 0 to 1.

_SECONDS_BETWEEN_LINES = 15
_BAR = "{percentage:3.0f}%|{bar}| ETA {remaining}"

log = logging.getLogger("stenopool.models")


def announce(message: str) -> None:
    """Write the message to the log if the program keeps one, as a worker does, or else to standard error."""
    if log.isEnabledFor(logging.INFO):
        log.info(message)
    else:
        print(message, file=sys.stderr)


@contextmanager
def show_progress(title: str, *, quiet: bool = False) -> Iterator[ProgressCallback]:
    if quiet:
        yield lambda share: None
        return
    announce(f"{title}.")
    # A command replaces sys.stderr while it draws a bar of its own, and two bars would overwrite each other.
    draws_bar = sys.stderr.isatty() and sys.stderr is sys.__stderr__
    last_line_at = time.monotonic()

    def show(share: float) -> None:
        nonlocal last_line_at
        bar.update(share - bar.n)
        if not draws_bar and time.monotonic() - last_line_at >= _SECONDS_BETWEEN_LINES:
            last_line_at = time.monotonic()
            announce(f"{title}: {share:.0%}")

    with tqdm(total=1, bar_format=_BAR, leave=False, disable=not draws_bar) as bar:
        yield show
