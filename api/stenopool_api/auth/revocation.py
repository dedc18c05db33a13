"""This module ends a reply that is still being sent once its key is revoked, or its login has ended."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stenopool.errors import Forbidden, Unauthorized, Unavailable

_CHECK_SECONDS = 1


class _Revoked(Exception):
    """Raising this stops whatever is making the reply."""


class EndRevokedReplies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        checked_at, is_events = time.monotonic(), False

        async def checking(message: Message) -> None:
            nonlocal checked_at, is_events
            is_events |= any(
                value.startswith(b"text/event-stream") for _, value in message.get("headers", ())
            )
            identify = scope.get("state", {}).get("identify_again")
            if identify and message.get("body") and time.monotonic() - checked_at > _CHECK_SECONDS:
                checked_at = time.monotonic()
                try:
                    await identify()
                except (Unauthorized, Forbidden):
                    raise _Revoked from None
                except Unavailable:
                    pass  # No key can be revoked while the ledger is down.
            await send(message)

        try:
            await self._app(scope, receive, checking)
        except* _Revoked:
            # A stream's reader reconnects and is refused. A file is cut off, so that it never looks whole.
            if is_events:
                await send({"type": "http.response.body", "body": b""})
