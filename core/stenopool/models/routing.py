"""This module chooses the model for a job whose model is `auto`."""

from dataclasses import dataclass
from typing import Self

from stenopool.errors import StenopoolError
from stenopool.models.families import capabilities_of, rank_of
from stenopool.models.languages import language_code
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
        """Return the model that a job starts with. With `auto`, the language vote may replace it."""
        return self.choose(options, options.language) if options.model == AUTO else options.model or default

    def choose(self, options: JobOptions, language: str | None) -> str:
        """Return the best model that can do what is asked in this language, or raise why none can."""
        if language:
            ranked = [*filter(None, [self.by_language.get(language)]), *self.models]
        elif options.multilingual:  # Any language may be spoken, so more languages are better.
            ranked = sorted(self.models, key=lambda model: -len(capabilities_of(model).languages))
        else:  # A model of one language cannot detect the language, so it comes last.
            ranked = sorted(self.models, key=lambda model: len(capabilities_of(model).languages) == 1)
        asked, refusals = options.model_copy(update={"language": language}), []
        for model in ranked:
            try:
                capabilities_of(model).check(model, asked)
            except StenopoolError as refusal:
                refusals.append(refusal)
            else:
                return model
        # A model that knows the language has the more useful reason.
        raise next((refusal for refusal in refusals if refusal.param != "language"), refusals[0])
