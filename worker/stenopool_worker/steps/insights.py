"""The insights step has the language model read a job's published text, from which secrets are gone."""

from stenopool.insights import Part
from stenopool.ledger.queue.claim import MAX_ATTEMPTS
from stenopool.ledger.queue.failures import StepFailure
from stenopool.network.http import Cancelled
from stenopool.pipeline.insight_plan import due_kinds
from stenopool_worker.insights.chat import Chat, NoReply
from stenopool_worker.insights.making import make_parts, missing
from stenopool_worker.steps.context import StepContext


def make_insights(context: StepContext) -> None:
    claim, ledger = context.claim, context.ledger

    def on_turn() -> None:
        context.report_progress()
        if context.retry_on_outage(
            lambda: ledger.leases.void([claim])
        ):  # An edit may have redacted the text.
            raise Cancelled

    def keep(kind: str, part: Part) -> None:
        context.retry_on_outage(lambda: ledger.insights.add(claim, kind, part))

    transcript, options = ledger.job_queries.transcript(claim.owner), claim.job.options
    kinds = due_kinds(options, ledger.insights.made(claim.owner), transcript.revision)
    try:
        if not context.settings.llm_url:
            warnings = missing(transcript, kinds, "the worker has no STENOPOOL_LLM_URL")
        elif claim.attempt > MAX_ATTEMPTS:
            warnings = missing(transcript, kinds, "workers keep failing on it")
        else:
            chat, is_last = Chat(context.settings, on_turn), claim.attempt == MAX_ATTEMPTS
            warnings = make_parts(chat, transcript, options, kinds, keep, gives_up=is_last)
    except NoReply as error:
        message = f"The language model gave no reply, because {error}."
        context.release([claim], StepFailure("llm_unavailable", message, waiting_for=message))
        return
    context.retry_on_outage(lambda: ledger.insights.finish(claim, warnings))
