"""The ledger is the only record of jobs and their steps. This package is the only code that writes SQL."""

from stenopool.ledger.audit import Audit
from stenopool.ledger.batches.lifecycle import Batches
from stenopool.ledger.batches.listing import Listing
from stenopool.ledger.database import Database
from stenopool.ledger.edits.log import EditLog
from stenopool.ledger.jobs.commits import Commits
from stenopool.ledger.jobs.expiry import Expiry
from stenopool.ledger.jobs.exports import Exports
from stenopool.ledger.jobs.finalizing import Finalizing
from stenopool.ledger.jobs.insights import Insights
from stenopool.ledger.jobs.lifecycle import Jobs
from stenopool.ledger.jobs.playback import Playback
from stenopool.ledger.jobs.redactions import Redactions
from stenopool.ledger.jobs.source_change import SourceChanges
from stenopool.ledger.library import Library
from stenopool.ledger.logins import Logins
from stenopool.ledger.outbox import Outbox
from stenopool.ledger.queries.backlog import Backlog
from stenopool.ledger.queries.batches import BatchQueries
from stenopool.ledger.queries.jobs import JobQueries
from stenopool.ledger.queries.sessions import Sessions
from stenopool.ledger.queue.leases import Leases
from stenopool.ledger.search.indexing import Indexing
from stenopool.ledger.search.searching import Searching
from stenopool.ledger.tenants import Tenants
from stenopool.ledger.tokenizers import Tokenizers
from stenopool.ledger.usage import UsageBook
from stenopool.ledger.watches import Watches
from stenopool.ledger.workers import Workers
from stenopool.pipeline.tickets import Tickets
from stenopool.settings import Settings


class Ledger:
    """A ledger gives access to each part of the database. With `tickets`, its commits wake the workers."""

    def __init__(self, settings: Settings, tickets: Tickets | None = None) -> None:
        self.database = Database(settings.ledger_url, tickets)
        self.jobs = Jobs(self.database)
        self.leases = Leases(self.database, settings.lease_seconds, settings.prepare_ahead)
        self.commits = Commits(self.database)
        self.finalizing = Finalizing(self.database)
        self.redactions = Redactions(self.database)
        self.source_changes = SourceChanges(self.database)
        self.edits = EditLog(self.database)
        self.expiry = Expiry(self.database)
        self.exports = Exports(self.database)
        self.indexing = Indexing(self.database)
        self.insights = Insights(self.database)
        self.searching = Searching(self.database)
        self.sessions = Sessions(self.database)
        self.job_queries = JobQueries(self.database)
        self.backlog = Backlog(self.database)
        self.batches = Batches(self.database)
        self.batch_queries = BatchQueries(self.database)
        self.listing = Listing(self.database)
        self.library = Library(self.database)
        self.outbox = Outbox(self.database)
        self.playback = Playback(self.database)
        self.tenants = Tenants(self.database)
        self.tokenizers = Tokenizers(self.database)
        self.audit = Audit(self.database)
        self.logins = Logins(self.database)
        self.usage = UsageBook(self.database)
        self.watches = Watches(self.database)
        self.workers = Workers(self.database, settings.lease_seconds)

    def close(self) -> None:
        self.database.engine.dispose()
