"""This module finds the open windows that were handed to another model than their job's."""

import sqlalchemy as sa

from stenopool.ledger.queue.scheduling import IS_AT_FRONT
from stenopool.ledger.schema import IS_LEASED, IS_WAITING, jobs, steps

_OWNER = jobs.alias()
# Each state has a partial index of its own, so the two are read apart.
HANDED_OVER = sa.union_all(
    *(
        sa.select(*steps.c["model", "tenant", "job_id"], _OWNER.c.batch_id)
        .join(_OWNER, _OWNER.c.id == steps.c.job_id)
        .where(state, IS_AT_FRONT, steps.c.model != _OWNER.c.model)
        for state in (IS_WAITING, IS_LEASED)
    )
).subquery()
