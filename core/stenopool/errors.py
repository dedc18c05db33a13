"""This module defines the errors. Each has a stable code for programs and a sentence for people."""

import re


def printable(text: str) -> str:
    """Replace control characters, which a terminal would obey, and what Postgres cannot store."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


class StenopoolError(Exception):
    """The base of Stenopool's errors. In a step, every kind but Unavailable fails the job at once."""

    status = 400  # The HTTP status.

    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.param = param


class Unauthorized(StenopoolError):
    """The caller has shown no valid key."""

    status = 401


class Forbidden(StenopoolError):
    """The server's settings or the tenant's limits forbid the request."""

    status = 403


class NotFound(StenopoolError):
    """The named job, batch or other resource does not exist."""

    status = 404


class Conflict(StenopoolError):
    """The request contradicts what the ledger already holds."""

    status = 409


class TooLarge(StenopoolError):
    """The input is past a stated limit."""

    status = 413


class OutOfRange(StenopoolError):
    """The bytes that were asked for lie past the end."""

    status = 416


class TooMany(StenopoolError):
    """The tenant is at one of its limits for now."""

    status = 429
    retry_after = 10  # Seconds.


class ServerFault(StenopoolError):
    """The server failed, through no fault of the request."""

    status = 500


class Unavailable(StenopoolError):
    """The ledger or the storage is down. Outages are transient, so they use up none of a job's attempts."""

    status = 503


class Outage(Unavailable):
    """A service is down. `message` is for the operator and may name hosts. `summary` is for users."""

    def __init__(self, code: str, message: str, summary: str) -> None:
        super().__init__(code, message)
        self.summary = summary


DISK_FULL = "The server's disk is full. Delete jobs, or free some space."
