"""This module decides which speech could not be searched for secrets, and so must not be published."""

from collections.abc import Sequence

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.options import JobOptions
from stenopool.pipeline.redactions import UNCHECKED_SPEECH, UNRELIABLE_TEXT, WITHHELD, RedactedSpan
from stenopool.pipeline.results import Phrase
from stenopool.segments import Notice
from stenopool.settings import Settings
from stenopool.text.numbers import OTHER_LANGUAGES

_SLACK_SECONDS = 0.1  # A phrase that only touches a warning's times is not a part of it.
_JOINED_SECONDS = 5  # Withheld phrases that are this close share a warning.


class Withholding:
    def __init__(self, options: JobOptions, settings: Settings, warnings: Sequence[Notice] = ()) -> None:
        self._options, self._settings = options, settings
        self._unchecked = [warning for warning in warnings if warning.code in UNCHECKED_SPEECH]
        self._unreliable = [warning for warning in warnings if warning.code in UNRELIABLE_TEXT]

    def covers(self, phrase: Phrase) -> bool:
        """Say whether the phrase must be withheld."""
        return bool(self._gap_in(phrase.language) or self._warning_at(phrase))

    def completed(self, spans: Sequence[RedactedSpan]) -> list[RedactedSpan]:
        """Add a span for the speech of each warning, which may have no words. Overlapping ones are joined."""
        warned = [RedactedSpan(w.start, w.end, WITHHELD, w.start, w.end) for w in self._unchecked]
        merged: list[RedactedSpan] = []
        for span in sorted([*warned, *(span for span in spans if span.kind == WITHHELD)]):
            if merged and span.start <= (last := merged[-1]).end:
                silent = min(last.silent_start, span.silent_start), max(last.silent_end, span.silent_end)
                merged[-1] = RedactedSpan(last.start, max(last.end, span.end), WITHHELD, *silent)
            else:
                merged.append(span)
        return merged + [span for span in spans if span.kind != WITHHELD]

    def language_warnings(self, phrases: Sequence[Phrase]) -> list[Notice]:
        warnings: list[Notice] = []
        for phrase in phrases:
            if gap := self._gap_in(phrase.language):
                message, start = f"This speech was withheld, because it is in {gap}.", phrase.start
                if (
                    warnings
                    and warnings[-1].message == message
                    and start - warnings[-1].end < _JOINED_SECONDS
                ):
                    start = warnings.pop().start
                warnings.append(Notice(WITHHELD, message, round(start, 3), round(phrase.end, 3)))
        return warnings

    def check_language(self, language: str | None) -> None:
        """Raise an error if nothing that is spoken in this language could be published."""
        if language and (gap := self._gap_in(language)):
            message = f"The speech is in {gap}. Leave that out and list the words in redact_terms, "
            message += "or use task=translate."
            if "name" in self._missing_kinds(language):
                message += (
                    " For names, an operator can set STENOPOOL_ENTITY_MODEL and STENOPOOL_ENTITY_LANGUAGES."
                )
            raise StenopoolError("unsupported_option", message, "redact")

    def check_something_is_left(self, phrases: Sequence[Phrase]) -> None:
        if phrases and all(map(self.covers, phrases)):
            self.check_language(phrases[0].language)
            cause = self._warning_at(phrases[0])
            assert cause
            raise StenopoolError(
                "not_searchable", f"No speech could be searched for secrets. {cause.message}"
            )

    def _warning_at(self, phrase: Phrase) -> Notice | None:
        start, end = phrase.start + _SLACK_SECONDS, phrase.end - _SLACK_SECONDS
        return next(
            (w for w in self._unreliable if w.start <= max(start, end) and min(start, end) <= w.end), None
        )

    def _gap_in(self, language: str) -> str | None:
        """Name the language and the job's kinds that are not found in it, if there are any."""
        missing = ", ".join(self._missing_kinds(language))
        return (
            f"{NAMES.get(language, language).title()}, in which redact cannot find {missing}"
            if missing
            else None
        )

    def _missing_kinds(self, spoken: str) -> list[str]:
        language = self._options.written_language(spoken)
        names = [code.lower() for code in self._settings.entity_languages]
        covered = {"name": names, "address": ["en"], "keypad": [language]}
        return [
            kind
            for kind in self._options.redact
            if language not in covered.get(kind, ["en", *OTHER_LANGUAGES])
        ]
