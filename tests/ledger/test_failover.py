"""A Postgres standby is promoted while the old primary still answers."""

from contextlib import closing

import pytest

from rig.manual_worker import ManualWorker
from rig.servers import Postgres, eventually, skip_if_missing
from stenopool.errors import Outage, Unavailable
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool_migrations import migrate


@pytest.mark.slow
def test_the_pool_leaves_a_demoted_primary_for_the_promoted_standby():
    with skip_if_missing(), Postgres() as primary, Postgres(standby_of=primary) as standby:
        primary.replicate_synchronously()
        name = primary.new_database().rpartition("/")[2]
        url = f"postgresql://postgres@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/{name}"
        eventually(
            lambda: standby.run("psql", "-lh127.0.0.1", f"-p{standby.port}", "-Upostgres").count(
                name.encode()
            )
        )
        with closing(Ledger(Settings(database_url=url))) as ledger:
            migrate(ledger.database)
            with ledger.database.writing(), ledger.database.writing(), ledger.database.writing():
                before = ManualWorker(ledger).submit()  # The pool now has four connections.
            standby.promote()
            primary.configure("synchronous_standby_names", "")
            primary.configure("default_transaction_read_only", "on")
            with pytest.raises(Outage) as outage:
                eventually(ledger.database.check_writes)
            assert ledger.job_queries.job(before).waiting_for == outage.value.summary
            assert "takes no writes" in outage.value.summary
            after = ManualWorker(ledger).submit()
            primary.stop()
            ledger.database.check_writes()
            assert [job.id for job in ledger.job_queries.page(9)] == [after, before]
            standby.stop()
            with pytest.raises(Unavailable):
                ledger.job_queries.page(9)
