"""This pass finds a recording's secrets, records their times, and puts placeholders in their place."""

from collections.abc import Sequence
from functools import partial

from stenopool.pipeline.results import Phrase
from stenopool.text.numbers import with_digits
from stenopool_worker.redaction.entity_model import fetch_entity_model, load_entity_tagger
from stenopool_worker.redaction.languages import language_error
from stenopool_worker.redaction.redactor import Redactor
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import Pass, SpokenPhrase


class RedactionPass(Pass):
    def fetch_models(self) -> None:
        if "name" in self.options.redact:
            fetch_entity_model(self.settings)

    def check_language(self, language: str | None) -> None:
        if error := language_error(self.options, language, self.settings):
            raise error

    def begin(self, context: StepContext) -> None:
        claim, finalizing = context.claim, context.ledger.finalizing
        tagger = load_entity_tagger(self.settings) if "name" in self.options.redact else None
        phrases, terms = finalizing.phrases(claim.owner), finalizing.redact_terms(claim.job)
        self._redactor = Redactor(phrases, self.options, terms, tagger, context.report_progress)
        context.retry_on_outage(partial(finalizing.add_redactions, claim, self._redactor.spans))

    def rewrite(self, phrase: Phrase, speaker: str | None) -> Sequence[SpokenPhrase]:
        return [(with_digits(self._redactor(phrase), self.options), speaker)]
