"""A process that stops in the middle of a statement holds no job's lock for long."""

from contextlib import closing

import psycopg
import pytest

from rig.servers import eventually
from stenopool.errors import Outage
from stenopool.ledger import Ledger, database
from stenopool.settings import Settings
from stenopool_migrations import migrate

BETWEEN_ROWS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' "
    "AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL"
)


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def ledger(url):
    with closing(Ledger(Settings(database_url=url))) as ledger:
        migrate(ledger.database)
        yield ledger


def update_and_pause(connection, url, job, meanwhile):
    """Lock the job with the first rows of a statement, and make a call before the last."""

    def rows():
        yield from [[job]] * 2
        with psycopg.connect(url, autocommit=True) as observer:
            eventually(lambda: observer.execute(BETWEEN_ROWS).fetchall())
        meanwhile()
        yield [job]

    connection.cursor().executemany("UPDATE jobs SET name = 'written' WHERE id = %s", rows())


def test_the_lease_of_a_worker_that_froze_between_two_rows_expires(ledger, url, manual_worker, monkeypatch):
    job, expired = manual_worker.prepared(1), []
    manual_worker.claim()
    manual_worker.backdate("lease_until")
    monkeypatch.setattr(database, "_STALLED_SECONDS", 0)
    with pytest.raises(Outage), ledger.database.writing() as tx, pytest.raises(psycopg.OperationalError):
        update_and_pause(tx.sql.connection, url, job, lambda: expired.append(ledger.leases.expire().steps))
    assert expired == [1]


def test_a_write_that_has_only_just_paused_goes_on(ledger, url, manual_worker):
    job = manual_worker.prepared(1)
    with ledger.database.writing() as tx:
        update_and_pause(tx.sql.connection, url, job, ledger.leases.expire)
    assert ledger.job_queries.job(job).name == "written"


def test_another_programs_write_is_left_alone(ledger, url, manual_worker, monkeypatch):
    job = manual_worker.prepared(1)
    monkeypatch.setattr(database, "_STALLED_SECONDS", 0)
    with psycopg.connect(url) as other:
        update_and_pause(other, url, job, ledger.leases.expire)
    assert ledger.job_queries.job(job).name == "written"
