"""This module makes the insights that are due, and says which it could not make and why."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from stenopool.insights import MISSING, Part, assembled, parts_of
from stenopool.options import JobOptions
from stenopool.parsing.questions import as_schema
from stenopool.pipeline.insight_plan import check_language_model, due_kinds
from stenopool.segments import Notice
from stenopool.settings import Settings
from stenopool.transcript import Transcript
from stenopool_worker.insights import reading
from stenopool_worker.insights.chat import BadReply, Chat, NoReply
from stenopool_worker.insights.translating import translation


def make_parts(
    chat: Chat,
    transcript: Transcript,
    options: JobOptions,
    kinds: Sequence[str],
    keep: Callable[[str, Part], object],
    *,
    gives_up: bool,
) -> list[Notice]:
    """Pass each part to `keep`, and return a warning for each other. NoReply is raised unless `gives_up`."""
    warnings = []
    for number, kind in enumerate(kinds):
        try:
            keep(kind, _make(chat, transcript, options, kind))
        except BadReply as error:
            warnings += missing(transcript, [kind], str(error))
        except NoReply as error:
            if not gives_up:
                raise
            return warnings + missing(transcript, kinds[number:], str(error))
    return warnings


def missing(transcript: Transcript, kinds: Sequence[str], cause: str) -> list[Notice]:
    names = (
        kind.replace("answer:", "answer to ", 1).replace("translation:", "translation into ")
        for kind in kinds
    )
    messages = (
        f"The language model gave no {name}, because {cause}. It can be asked again." for name in names
    )
    return [Notice(MISSING, message, 0, transcript.duration) for message in messages]


def with_insights(transcript: Transcript, options: JobOptions, settings: Settings) -> Transcript:
    """Return a saved transcript with the insights that the options ask for."""
    check_language_model(options, settings)
    made = parts_of(transcript.insights, transcript.translations)
    # A file's text may have been corrected by hand, which only the hashes of a translation would show.
    kinds = due_kinds(
        options, {k: p for k, p in made.items() if not k.startswith("translation:")}, transcript.revision
    )
    warnings = make_parts(Chat(settings), transcript, options, kinds, made.__setitem__, gives_up=True)
    insights, translations = assembled(made)
    others = [warning for warning in transcript.warnings if warning.code != MISSING]
    return replace(transcript, insights=insights, translations=translations, warnings=others + warnings)


def _make(chat: Chat, transcript: Transcript, options: JobOptions, kind: str) -> Part:
    match kind.partition(":"):
        case "answer", _, name:
            return reading.answer(chat, transcript, as_schema(options.questions[name]))
        case "translation", _, language:
            return translation(chat, transcript, language, is_english=options.task == "translate")
        case _:
            return (reading.summary if kind == "summary" else reading.chapters)(chat, transcript)
