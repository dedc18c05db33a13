"""This module has the routes that ask the language model about a job, and read what it has made."""

from dataclasses import dataclass

from anyio import to_thread
from fastapi import APIRouter, Request

from stenopool.errors import StenopoolError, printable
from stenopool.insights import Insights, Translation, assembled
from stenopool.job import Job
from stenopool.options import INSIGHT_OPTIONS, JobOptions, parse_options
from stenopool.pipeline.insight_plan import check_language_model, with_wishes
from stenopool_api.backend import Backend, BackendDep
from stenopool_api.parsing.json_body import MAX_FIELD_BYTES, read_json
from stenopool_api.routes.jobs import JobId

router = APIRouter(prefix="/jobs/{job_id}", tags=["jobs"])

_OPTIONS = JobOptions.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]
_BODY = {
    "type": "object",
    "additionalProperties": False,
    "properties": {n: _OPTIONS[n] for n in INSIGHT_OPTIONS},
}


@dataclass(frozen=True)
class JobInsights:
    insights: Insights | None
    translations: dict[str, Translation]


@router.post(
    "/insights",
    status_code=202,
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": _BODY}}}},
)
async def make_insights(backend: BackendDep, job_id: JobId, request: Request) -> Job:
    """Make these insights, and renew those that are missing or stale. `insights_pending` shows the work."""
    fields = await read_json(request, MAX_FIELD_BYTES, if_empty={})
    if others := fields.keys() - INSIGHT_OPTIONS:
        name = printable(min(others))[:100]
        raise StenopoolError("invalid_option", f"{name}: this takes only {', '.join(INSIGHT_OPTIONS)}.", name)
    return await to_thread.run_sync(_request, backend, job_id, parse_options(fields))


@router.get("/insights")
def read_insights(backend: BackendDep, job_id: JobId) -> JobInsights:
    """Get the insights and the translations, as the transcript has them, without its segments."""
    backend.ledger.job_queries.job(job_id)
    return JobInsights(*assembled(backend.ledger.insights.made(job_id)))


def _request(backend: Backend, job_id: str, wishes: JobOptions) -> Job:
    check_language_model(
        with_wishes(backend.ledger.job_queries.job(job_id).options, wishes), backend.settings
    )
    backend.ledger.insights.request(job_id, wishes)
    return backend.ledger.job_queries.job(job_id)
