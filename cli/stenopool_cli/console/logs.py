"""This module sets up the log, which goes to standard error."""

import logging
from typing import NoReturn

import structlog
from structlog.typing import EventDict, Processor

from stenopool_cli.console.terminal import console, print_message, print_warning


def configure_logs() -> None:
    """Log text on a terminal and JSON elsewhere. Tracebacks omit locals, which may hold transcripts."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    for_people = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    renderer = for_people if console.is_terminal else structlog.processors.JSONRenderer()
    # Lines go through `logging`, because it drops a line on a full disk and does not raise in the worker.
    structlog.configure(
        [*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("stenopool"),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("stenopool").setLevel(logging.INFO)


def log_only_warnings() -> None:
    """Print only the log's notices, and each cause of a retry once. A final failure is logged as info."""
    said: set[str] = set()

    def show(logger: object, level: str, event: EventDict) -> NoReturn:
        cause = event.get("message") or event.get("exception")
        if level != "info" and cause and cause not in said:
            said.add(cause)
            *traceback, last_line = cause.splitlines()
            for line in traceback:
                print_message(line)
            print_warning(f"{last_line} Trying again.")
        if notice := event.get("notice"):
            print_warning(notice)
        raise structlog.DropEvent

    structlog.configure([structlog.processors.format_exc_info, show])
    logging.basicConfig(level=logging.ERROR)
