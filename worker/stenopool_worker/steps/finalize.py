"""The finalize step runs the passes that need the whole recording, and publishes the job's segments."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pkgutil import resolve_name

from stenopool.options import JobOptions
from stenopool.pipeline.passes import passes_of
from stenopool.pipeline.results import Phrase
from stenopool.segments import Notice, Speaker
from stenopool.settings import Settings
from stenopool_worker.steps.context import StepContext

SpokenPhrase = tuple[Phrase, str | None]  # The name of its speaker, if that is known, follows the phrase.
Phrases = Callable[[], Iterable[Phrase]]  # Each call reads a job's phrases from the first.


class Pass:
    """A pass studies all of a job's phrases in `begin`, and then rewrites them one at a time."""

    speakers: Sequence[Speaker] = ()
    warnings: Sequence[Notice] = ()

    def __init__(self, options: JobOptions, settings: Settings) -> None:
        self.options, self.settings = options, settings

    def fetch_models(self) -> None:
        """Make sure that the pass's models are there. A local run calls this before it begins any job."""

    def check_language(self, language: str | None) -> None:
        """Raise StenopoolError if the pass cannot serve speech in this language, so the job fails early."""

    def begin(self, context: StepContext, phrases: Phrases) -> Phrases:
        """Study the phrases, and return those that later passes work on. A repeat must return the same."""
        raise NotImplementedError

    def rewrite(self, phrase: Phrase, speaker: str | None) -> Sequence[SpokenPhrase]:
        return [(phrase, speaker)]


def passes_for(options: JobOptions, settings: Settings) -> list[Pass]:
    return [resolve_name(f"{__package__}.{path}")(options, settings) for path in passes_of(options)]


def finalize(context: StepContext) -> None:
    claim, finalizing = context.claim, context.ledger.finalizing
    passes = passes_for(claim.job.options, context.settings)
    phrases: Phrases = partial(finalizing.phrases, claim.owner)
    for each in passes:
        phrases = each.begin(context, phrases)
    for last, page in finalizing.unpublished_pages(claim.owner, phrases()):
        parts: list[SpokenPhrase] = [(phrase, None) for phrase in page]
        for each in passes:
            parts = [new for part in parts for new in each.rewrite(*part)]
        if not context.retry_on_outage(partial(finalizing.publish, claim, last, parts)):
            return
    speakers = [speaker for each in passes for speaker in each.speakers]
    warnings = [warning for each in passes for warning in each.warnings]
    context.retry_on_outage(partial(finalizing.finish, claim, speakers, warnings))
