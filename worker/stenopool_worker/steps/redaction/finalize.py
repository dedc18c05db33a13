"""This pass finds a recording's secrets, records their times, and puts placeholders in their place."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from stenopool.pipeline.redactions import RedactedSpan
from stenopool.pipeline.results import Phrase
from stenopool.storage.sources import pin_version
from stenopool.text.numbers import with_digits
from stenopool_worker.audio.samples import Audio
from stenopool_worker.redaction.entity_model import fetch_entity_model, load_entity_tagger
from stenopool_worker.redaction.keypad import KINDS_WITH_TONES, find_keypad_spans
from stenopool_worker.redaction.redactor import Redactor
from stenopool_worker.redaction.withholding import Withholding
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import open_decoder, part_of
from stenopool_worker.steps.finalize import Pass, Phrases, SpokenPhrase


class RedactionPass(Pass):
    def fetch_models(self) -> None:
        if "name" in self.options.redact:
            fetch_entity_model(self.settings)

    def check_language(self, language: str | None) -> None:
        Withholding(self.options, self.settings).check_language(language)

    def begin(self, context: StepContext, phrases: Phrases) -> Phrases:
        claim, finalizing = context.claim, context.ledger.finalizing
        every, terms = list(phrases()), finalizing.redact_terms(claim.job)
        withholding = Withholding(self.options, self.settings, finalizing.warnings(claim.owner))
        withholding.check_something_is_left(every)
        self.warnings = withholding.language_warnings(every)
        tagger = load_entity_tagger(self.settings) if "name" in self.options.redact else None
        how = self.options, terms, tagger, context.report_progress, withholding.covers
        self._redactor = Redactor(every, *how)
        spans = self._redactor.spans
        if self.options.script:  # The audio may hold a secret that the script leaves out or disguises.
            heard = Redactor(finalizing.phrases(claim.owner), *how).spans
            spans += [
                own
                for own in heard
                if not any(s.silent_start <= own.start and own.end <= s.silent_end for s in spans)
            ]
        spans = withholding.completed(spans) + self._keypad_spans(context)
        context.retry_on_outage(partial(finalizing.add_redactions, claim, spans))
        return phrases

    def rewrite(self, phrase: Phrase, speaker: str | None) -> Sequence[SpokenPhrase]:
        redacted = self._redactor(phrase)
        return [(with_digits(redacted, self.options), speaker)] if redacted.words else []

    def _keypad_spans(self, context: StepContext) -> list[RedactedSpan]:
        """Search the source itself, because tones are no speech and so are in no window."""
        if KINDS_WITH_TONES.isdisjoint(self.options.redact):
            return []
        job, part = context.claim.job, part_of(self.options)
        decoder = open_decoder(
            context, job, pin_version(job.source), part, mix=self.options.channels == "mix"
        )

        def chunks() -> Iterator[Audio]:
            for chunk in decoder.chunks():
                context.report_progress()
                yield chunk

        with closing(decoder):
            return find_keypad_spans(chunks(), part.first)
