"""Errors with a stable code for programs and a sentence for people."""

import re


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey, and what Postgres cannot store."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


class StenopoolError(Exception):
    """Trying again cannot help. Raised in a step, it fails the job at once."""

    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.param = param


class Unauthorized(StenopoolError):
    """The caller has shown no valid key."""


class Forbidden(StenopoolError):
    """The operator does not allow this."""


class NotFound(StenopoolError):
    """What was named does not exist."""


class Conflict(StenopoolError):
    """The request contradicts what the ledger already holds."""


class TooLarge(StenopoolError):
    """The input is past a stated limit."""


class Unavailable(StenopoolError):
    """The ledger or the storage is down. The one error that passes: it costs a job no attempt."""
