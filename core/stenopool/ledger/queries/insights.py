"""This module reads what a language model has made of a job, or of a batch's jobs."""

from typing import Any

import sqlalchemy as sa

from stenopool.formats.segment_table import insight_columns
from stenopool.insights import Answer, Parts
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import entries, insights, jobs, steps
from stenopool.options import JobOptions
from stenopool.parsing.questions import as_schema
from stenopool.pipeline.step_kinds import INSIGHTS

HAS_OPEN_STEP = sa.exists().where(steps.c.job_id == jobs.c.id, is_kind(INSIGHTS), steps.c.state != "done")
_IS_IN_TABLE = (insights.c.kind == "summary") | insights.c.kind.startswith("answer:")


def read_parts(sql: sa.Connection, job_id: str, *, for_table: bool = False) -> Parts:
    query = sa.select(*insights.c["kind", "content"]).filter_by(job_id=job_id).order_by(insights.c.kind)
    return dict(sql.execute(query.where(_IS_IN_TABLE) if for_table else query).all())


def table_columns(sql: sa.Connection, batch_id: str, options: JobOptions) -> dict[str, str]:
    """Return the columns for what the batch has asked, and for what its rows or later requests have."""
    listed = insights.join(entries, entries.c.job_id == insights.c.job_id)
    query = sa.select(insights.c.kind, sa.func.max(insights.c.content)).select_from(listed)
    found = dict(
        sql.execute(query.where(entries.c.batch_id == batch_id, _IS_IN_TABLE).group_by("kind")).all()
    )
    questions: dict[str, Any] = {name: as_schema(question) for name, question in options.questions.items()}
    for kind, part in sorted(found.items()):
        if isinstance(part, Answer):
            questions.setdefault(kind.partition(":")[2], part.question)
    return insight_columns(questions, summary=options.summary or "summary" in found)
