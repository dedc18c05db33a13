"""This module finds out whether the server can store anything, and makes room for a deletion if it cannot."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from stenopool.errors import Outage, Unavailable
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage.disk_space import DiskReserve, check_room

_REPEAT_SECONDS = 5


class WriteCheck:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._database, self._home = ledger.database, settings.home.expanduser()
        self._stores_at_home = not settings.storage_url
        self._reserve = DiskReserve(self._home)

    def check(self) -> None:
        """Raise Outage unless the ledger takes a write, and a storage folder has room."""
        self._database.check_writes()
        if self._stores_at_home and self._home.exists():
            check_room(self._home)

    def repeat_in_background(self) -> None:
        """Keep checking, so that waiting jobs can name the cause even if no probe asks."""

        def repeat() -> None:
            while True:
                with suppress(Unavailable):
                    self.check()
                    if self._database.is_sqlite:
                        self._reserve.fill()
                time.sleep(_REPEAT_SECONDS)

        threading.Thread(target=repeat, name="write_check", daemon=True).start()

    def delete(self, delete_rows: Callable[[], None], *delete_objects: Callable[[], None]) -> None:
        """Delete rows. If SQLite's disk is full, retry after freeing the reserve file, and then the audio."""
        for make_room in (self._reserve.release, *delete_objects):
            try:
                return delete_rows()
            except Outage as outage:
                if not (self._database.is_sqlite and "full" in outage.summary):
                    raise
            make_room()
        return delete_rows()
