"""This module sets up the log, which goes to standard error."""

import logging
from typing import NoReturn

import structlog
from structlog.typing import EventDict, Processor

from stenopool_cli.console.terminal import console, print_message


def configure_logs() -> None:
    """Log lines for people on a terminal, and JSON elsewhere.

    Tracebacks show no locals, which may hold transcripts.
    """
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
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
    logging.captureWarnings(True)
    logging.getLogger("stenopool").setLevel(logging.INFO)


def log_only_warnings() -> None:
    """Print no log, but give its notices, and say once each cause that holds the work up."""
    said: set[str] = set()

    def show(logger: object, level: str, event: EventDict) -> NoReturn:
        cause = event.get("message") or event.get("exception")
        if level != "info" and cause and cause not in said:
            said.add(cause)
            print_message(f"warning: {cause} Trying again.", "yellow")
        if notice := event.get("notice"):
            print_message(f"warning: {notice}", "yellow")
        raise structlog.DropEvent

    structlog.configure([structlog.processors.format_exc_info, show])
    logging.basicConfig(level=logging.ERROR)
