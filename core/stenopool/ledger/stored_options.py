"""This module stores a job's or a batch's options so that every release can read its row.

The legacy column holds only what release 0.1.0 knows. A row above the first feature level also has its
full options, which a process reads only if it knows that level.
"""

from typing import Any

import sqlalchemy as sa

from stenopool.errors import Unavailable
from stenopool.ledger.database import AnyRow
from stenopool.options import JobOptions
from stenopool.pipeline.features import CURRENT_LEVEL, FIRST_LEVEL, without_features


def option_values(options: JobOptions, level: int) -> dict[str, Any]:
    """Return the values of the columns that store these options."""
    full = options if level > FIRST_LEVEL else None
    return {"legacy_options": without_features(options), "full_options": full, "feature_level": level}


def columns(table: sa.Table, *names: str) -> list[sa.ColumnElement[Any]]:
    """Return these columns of the jobs or the batches, where the name `options` gives the stored options."""
    known = sa.case((table.c.feature_level <= sa.literal_column(str(CURRENT_LEVEL)), table.c.full_options))
    options = sa.func.coalesce(known, table.c.legacy_options).label("options")
    return [options if name == "options" else table.c[name] for name in names]


def check_level_is_known(job: AnyRow) -> None:
    """Refuse to give out a job's text or audio if it has options that may restrict them in unknown ways."""
    if job.feature_level > CURRENT_LEVEL:
        raise Unavailable("server_outdated", "The job uses options of a later release than this process.")
