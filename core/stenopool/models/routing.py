"""This module chooses the model for `auto`, and for speech that a job's own model cannot read."""

from dataclasses import dataclass
from typing import Self

from stenopool.errors import StenopoolError
from stenopool.models.choices import best_first
from stenopool.models.families import capabilities_of, rank_of
from stenopool.models.languages import NAMES, language_code
from stenopool.options import JobOptions
from stenopool.settings import AUTO, Settings


@dataclass(frozen=True)
class Routing:
    """A routing is stored with its job, so that the choice does not depend on any worker's settings."""

    models: list[str]  # The models on offer, best first.
    by_language: dict[str, str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        try:
            by_language = {language_code(name): model for name, model in settings.model_by_language.items()}
        except ValueError as error:
            raise StenopoolError("invalid_setting", f"STENOPOOL_MODEL_BY_LANGUAGE: {error}.") from None
        return cls(sorted(settings.offered_models, key=rank_of), by_language)

    def first_model(self, options: JobOptions, default: str) -> str:
        """Return the model that a job starts with. With `auto`, the language vote may replace it.

        Raise an error if no model can read one of the job's `languages`.
        """
        model = self.choose(options, options.language) if options.model == AUTO else options.model or default
        for language in options.languages:
            if language not in capabilities_of(model).languages:
                self.choose(options, language)
        return model

    def choose(self, options: JobOptions, language: str | None) -> str:
        """Return the best model that can do what is asked in this language, or raise why none can."""
        asked, refusals = options.model_copy(update={"language": language}), []
        for model in self._ranked(options, language):
            try:
                capabilities_of(model).check(model, asked)
            except StenopoolError as refusal:
                refusals.append(refusal)
            else:
                return model
        # The model that comes nearest has the most useful reason: it takes the option, or knows the language.
        raise min(refusals, key=lambda why: (why.code == "unsupported_option", why.param == "language"))

    def _ranked(self, options: JobOptions, language: str | None) -> list[str]:
        if language:
            return [*filter(None, [self.by_language.get(language)]), *best_first(self.models, language)]
        if options.multilingual:  # One model reads the whole job, so more languages are better.
            possible = set(options.languages or NAMES)
            return sorted(self.models, key=lambda model: -len(capabilities_of(model).languages & possible))
        # A model of one language cannot detect the language, so it comes last.
        return sorted(self.models, key=lambda model: len(capabilities_of(model).languages) == 1)
