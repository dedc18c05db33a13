"""This module refuses to redact what cannot be found in a language, since a silent miss would be a leak."""

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.options import JobOptions
from stenopool.settings import Settings


def language_error(options: JobOptions, language: str | None, settings: Settings) -> StenopoolError | None:
    """Return an error if the job redacts a kind that is not found in speech of this language."""
    written = "en" if options.task == "translate" else language
    if not written:
        return None
    known = {"name": [code.lower() for code in settings.entity_languages]}
    if not (missing := [kind for kind in options.redact if written not in known.get(kind, ["en"])]):
        return None
    message = (
        f"The speech is in {NAMES.get(written, written).title()}, in which redact cannot find "
        f"{', '.join(missing)}. Leave that out and list the words in redact_terms, or use task=translate."
    )
    if "name" in missing:
        message += " For names, an operator can set STENOPOOL_ENTITY_MODEL and STENOPOOL_ENTITY_LANGUAGES."
    return StenopoolError("unsupported_option", message, "redact")
