"""This module briefly caches the holder of each API key, so that frequent polls need no query each."""

import time
from contextlib import suppress
from math import inf

from anyio import to_thread

from stenopool.errors import Unavailable
from stenopool.ledger.tenants import Tenants
from stenopool.tenant import Caller

_NOTE_USE_SECONDS = 60
_FRESH_SECONDS = 0.25  # A revoked key may keep working for this long, because keys are cached.


class KeyCache:
    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self._known: dict[str, Caller] = {}
        self._noted_at: dict[str, float] = {}
        self._keyless = False
        self._since = time.monotonic()

    async def holder(self, key: str) -> Caller | None:
        self._forget_if_stale()
        known = self._known  # If the cache expires during the query, the answer goes into the old dict.
        if key not in known and (caller := await to_thread.run_sync(self._tenants.caller, key)):
            known[key] = caller
            await self._note_use(caller.actor)
        return known.get(key)

    async def _note_use(self, key_id: str) -> None:
        if time.monotonic() - self._noted_at.get(key_id, -inf) > _NOTE_USE_SECONDS:
            self._noted_at[key_id] = time.monotonic()
            with suppress(Unavailable):
                await to_thread.run_sync(self._tenants.note_use, key_id)

    async def keyless(self) -> bool:
        """Say whether no key has ever been created."""
        self._forget_if_stale()
        if not self._keyless:
            self._keyless = not await to_thread.run_sync(self._tenants.any_key)
        return self._keyless

    def _forget_if_stale(self) -> None:
        if time.monotonic() - self._since > _FRESH_SECONDS:
            self._known, self._keyless, self._since = {}, False, time.monotonic()
