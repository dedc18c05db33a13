"""This module is the table behind `auto`: the measured errors of the models, for each language.

The figures are of int8 models on a CPU. No GPU has been measured, so a GPU gets the same choices.
A language with no row is not measured either. There, `auto` follows the order of `MODEL_FAMILIES`, which
rests on the makers' lists of languages and on Parakeet's lead in each of its languages with a row. A model
that cannot spell a language comes last for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from stenopool.models.families import BEST, ModelFamily, capabilities_of, family_of, rank_of


@dataclass(frozen=True)
class Comparison:
    """A comparison has the word error rates, in percent, of several models on the same recordings."""

    languages: tuple[str, ...]
    error_rates: Mapping[str, float]

    @property
    def best_family(self) -> ModelFamily:
        return family_of(min(self.error_rates, key=self.error_rates.__getitem__))


COMPARISONS = [
    # Six acted consultations of 56 minutes, with immediate repeats left out of both sides.
    Comparison(("en",), {"parakeet": 5.65, "granite": 5.99, "small": 7.20}),
    # Eighteen sentences of FLEURS, of 463 words, scored together as docs/explanation/accuracy.md says.
    Comparison(
        ("de", "es", "fr"),
        {"parakeet": 3.46, "granite": 5.40, "large-v3-turbo": 6.26, "small": 8.21, "base": 19.65},
    ),
    # One sentence of FLEURS, of 61 characters. That is too little to make Granite one of the default models.
    Comparison(("ja",), {"granite": 0.0, "small": 4.92}),
]


def best_first(models: list[str], language: str | None) -> list[str]:
    """Sort the models for a language. The family that won its comparison leads, with its largest model."""
    winners = [row.best_family for row in COMPARISONS if language in row.languages]
    winners.append(BEST)  # An operator who offers the vote wants it.
    ranked = sorted(models, key=lambda model: (family_of(model) not in winners, rank_of(model)))
    return sorted(ranked, key=lambda model: language in capabilities_of(model).misspelt_languages)
