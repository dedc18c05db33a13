"""This module tells the language of a text, for a model that writes text but names no language."""

from collections.abc import Set
from functools import cache

from lingua import IsoCode639_1, LanguageDetector, LanguageDetectorBuilder


def text_shares(text: str, languages: Set[str], *, quickly: bool = False) -> dict[str, float]:
    """Return the probability of each of these languages that the library knows, relative to the likeliest.

    The quick way uses only trigrams. The other loads about 25 MB for each language, so it is for a few.
    """
    known = frozenset(code for code in languages if hasattr(IsoCode639_1, code.upper()))
    if len(known) < 2:
        return dict.fromkeys(known, 1.0)
    ranked = _detector(known, quickly).compute_language_confidence_values(text)
    # Sums inside the library come in no fixed order, so their last digits may differ between processes.
    best = ranked[0].value
    return {
        one.language.iso_code_639_1.name.lower(): round(one.value / best, 6) if best else 1 for one in ranked
    }


@cache
def _detector(languages: frozenset[str], quickly: bool) -> LanguageDetector:
    builder = LanguageDetectorBuilder.from_iso_codes_639_1(
        *(getattr(IsoCode639_1, c.upper()) for c in languages)
    )
    return (builder.with_low_accuracy_mode() if quickly else builder).build()
