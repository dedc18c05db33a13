"""Capabilities say what a model can do, so that an option it would ignore is refused instead."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from stenopool.errors import StenopoolError
from stenopool.models.grammar import compile_grammar
from stenopool.models.languages import NAMES
from stenopool.options import JobOptions

MAX_BOOSTED_TERMS = 2000
_LONGEST_TERM_CHARACTERS = 200
_LONGEST_TOKEN_CHARACTERS = 20

TokenCounter = Callable[[str], int]


def fewest_tokens(text: str) -> int:
    """Return a lower bound on the text's tokens, for use without the model's tokenizer."""
    words_and_marks = len(text.split()) + len(re.findall(r"\w[,.](?= |$)", text))
    return max(words_and_marks, len(text) // _LONGEST_TOKEN_CHARACTERS)


@dataclass(frozen=True)
class Capabilities:
    """The API takes a model's capabilities from its name, and an engine may narrow them once it is loaded."""

    languages: frozenset[str]
    misspelt_languages: frozenset[str] = frozenset()  # Any other model that knows one of these is preferred.
    translates: bool = False
    detects_language: bool = True  # A model that cannot is paired with one that can.
    max_prompt_tokens: int = 0  # With 0, the model takes no prompt and no context.
    max_boosted_terms: int = 0  # With 0, a vocabulary becomes part of the prompt.
    follows_grammar: bool = False
    decoding_settings: frozenset[str] = frozenset()

    def check(self, model: str, options: JobOptions, count_tokens: TokenCounter = fewest_tokens) -> None:
        """Raise an error that names the remedy if the model cannot honour one of the options."""
        if unsupported := self._first_unsupported(options) or self._first_unsupported_steering(options):
            param, action = unsupported
            raise StenopoolError("unsupported_option", f"The model {model} cannot {action}.", param)
        if options.grammar:
            compile_grammar(options.grammar)
        # No token is shorter than a byte, so a short prompt need not be counted.
        if self.max_prompt_tokens and len(options.hint.encode()) >= self.max_prompt_tokens:
            self._check_prompt_length(model, options, count_tokens)

    def _first_unsupported(self, options: JobOptions) -> tuple[str, str] | None:
        """Return an option that the model would ignore, and the words that follow "The model cannot"."""
        if options.task == "translate" and not self.translates:
            return "task", "translate; use small, medium or large-v3"
        if options.multilingual and len(self.languages) == 1:
            return "multilingual", "follow changes of language; use a multilingual model like small"
        # One of several languages is enough, because another model can read the others.
        spoken = [options.language] if options.language else options.languages
        if spoken and self.languages.isdisjoint(spoken):
            remedy = "a multilingual model like small" if len(self.languages) == 1 else "large-v3-turbo"
            remedy = remedy if self.detects_language else "auto, or a Whisper model like small"
            names = " or ".join(NAMES[language].title() for language in spoken)
            return "language" if options.language else "languages", f"transcribe {names}; use {remedy}"
        if not self.max_prompt_tokens and options.prompt:
            remedy = "give names and terms as vocabulary" if self.max_boosted_terms else "leave out prompt"
            return "prompt", f"be prompted; {remedy}, or use a model like small"
        if not self.max_prompt_tokens and not options.no_context:
            return "no_context", "use earlier text; leave out no_context, or use a model like small"
        return None

    def _first_unsupported_steering(self, options: JobOptions) -> tuple[str, str] | None:
        terms, limit = options.vocabulary, self.max_boosted_terms
        if terms and not limit and not self.max_prompt_tokens:
            return "vocabulary", "be prompted; leave out vocabulary, or use a model like small"
        if limit and len(terms) > limit:
            return "vocabulary", f"favour {len(terms):,} terms; keep the {limit:,} that matter most"
        if limit and max(map(len, terms), default=0) > (longest := _LONGEST_TERM_CHARACTERS):
            return "vocabulary", f"favour terms of over {longest} characters; separate them by commas"
        if limit and terms and options.grammar:
            return "vocabulary", "favour terms while it follows a grammar; write the terms into the grammar"
        if options.grammar and not self.follows_grammar:
            return "grammar", "follow a grammar; use parakeet, or a Whisper model like small"
        if unknown := options.decoding.model_dump(exclude_defaults=True).keys() - self.decoding_settings:
            return f"decoding.{min(unknown)}", f"use {min(unknown)}; leave it out, or use a model like small"
        return None

    def _check_prompt_length(self, model: str, options: JobOptions, count_tokens: TokenCounter) -> None:
        room, terms = self.max_prompt_tokens, options.vocabulary
        if (size := count_tokens(options.hint)) <= room:
            return

        def tokens_with(count: int) -> int:
            return count_tokens(options.model_copy(update={"vocabulary": terms[:count]}).hint)

        message = f"The prompt and vocabulary take at least {size:,} tokens, and {model} has room for {room}."
        if tokens_with(0) > room:
            advice = f"Shorten the prompt to about {round(room / 1.5, -1):.0f} English words."
            raise StenopoolError("prompt_too_long", f"{message} {advice}", "prompt")
        fitting = bisect_right(range(1, min(len(terms), room) + 1), room, key=tokens_with)
        advice = (
            f"At most the first {fitting} of the {len(terms):,} terms fit. Keep only those that the "
            f"model gets wrong, or use the model parakeet, which takes {MAX_BOOSTED_TERMS:,}."
        )
        param = "prompt" if options.prompt else "vocabulary"
        raise StenopoolError("prompt_too_long", f"{message} {advice}", param)
