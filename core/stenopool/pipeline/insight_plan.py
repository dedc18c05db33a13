"""This module says which insights a job's options ask for, and which of those are still to be made."""

from stenopool.errors import StenopoolError
from stenopool.insights import Answer, Parts
from stenopool.options import INSIGHT_OPTIONS, JobOptions
from stenopool.parsing.questions import MAX_QUESTIONS, as_schema
from stenopool.settings import Settings


def check_language_model(options: JobOptions, settings: Settings) -> None:
    if not settings.llm_url and (name := next((n for n in INSIGHT_OPTIONS if getattr(options, n)), None)):
        message = f"{name} needs a language model. Set STENOPOOL_LLM_URL to an OpenAI-compatible chat server."
        raise StenopoolError("llm_not_configured", message, name)


def due_kinds(options: JobOptions, made: Parts, revision: int) -> list[str]:
    """Return the kinds that are missing, are of another revision, or answer another question."""
    wanted = [name for name in ("summary", "chapters") if getattr(options, name)]
    wanted += [f"answer:{name}" for name in options.questions]
    wanted += [f"translation:{language}" for language in options.translate_to]

    def is_current(kind: str) -> bool:
        if isinstance(part := made.get(kind), Answer):
            asked = as_schema(options.questions[kind.partition(":")[2]])
            return (part.revision, part.question) == (revision, asked)
        return part is not None and part.revision == revision

    return [kind for kind in wanted if not is_current(kind)]


def with_wishes(options: JobOptions, wishes: JobOptions) -> JobOptions:
    """Return the options with the insights of `wishes` added. Past the limit, the oldest questions go."""
    earlier = [pair for pair in options.questions.items() if pair[0] not in wishes.questions]
    changes = {
        "summary": options.summary or wishes.summary,
        "chapters": options.chapters or wishes.chapters,
        "questions": dict([*earlier, *wishes.questions.items()][-MAX_QUESTIONS:]),
        "translate_to": tuple(dict.fromkeys([*options.translate_to, *wishes.translate_to])),
    }
    return options.model_copy(update=changes)
