"""The ledger: the only truth about jobs and their steps, and the only code that writes SQL."""

from stenopool.ledger.backlog import Backlog
from stenopool.ledger.batch_views import BatchViews
from stenopool.ledger.batches import Batches
from stenopool.ledger.commits import Commits
from stenopool.ledger.database import Database
from stenopool.ledger.jobs import Jobs
from stenopool.ledger.leases import Leases
from stenopool.ledger.listing import Listing
from stenopool.ledger.outbox import Outbox
from stenopool.ledger.playback import Playback
from stenopool.ledger.sessions import Sessions
from stenopool.ledger.tenants import Tenants
from stenopool.ledger.views import Views
from stenopool.ledger.workers import Workers
from stenopool.settings import Settings


class Ledger:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings.ledger_url)
        self.jobs = Jobs(self.database)
        self.leases = Leases(self.database, settings.lease_seconds, settings.prepare_ahead)
        self.commits = Commits(self.database)
        self.sessions = Sessions(self.database)
        self.views = Views(self.database)
        self.backlog = Backlog(self.database)
        self.batches = Batches(self.database)
        self.batch_views = BatchViews(self.database)
        self.listing = Listing(self.database)
        self.outbox = Outbox(self.database)
        self.playback = Playback(self.database)
        self.tenants = Tenants(self.database)
        self.workers = Workers(self.database, settings.lease_seconds)

    def close(self) -> None:
        self.database.engine.dispose()
