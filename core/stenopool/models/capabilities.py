"""Capabilities say what a model can do, so that an option it would ignore is refused instead."""

from dataclasses import dataclass

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.options import JobOptions

_LONGEST_TOKEN_CHARACTERS = 20


@dataclass(frozen=True)
class Capabilities:
    """The API takes a model's capabilities from its name, and an engine may narrow them once it is loaded."""

    languages: frozenset[str]
    translates: bool = False
    max_prompt_tokens: int = 0  # With 0, the model takes no prompt, no vocabulary and no context.
    decoding_settings: frozenset[str] = frozenset()

    def check(self, model: str, options: JobOptions, prompt_tokens: int | None = None) -> None:
        """Raise an error that names the remedy if the model cannot honour one of the options."""
        if unsupported := self._first_unsupported(options):
            param, action = unsupported
            raise StenopoolError("unsupported_option", f"The model {model} cannot {action}.", param)
        # Without the model's tokenizer, only a prompt that is surely too long can be refused.
        hint = options.hint
        tokens = prompt_tokens or max(len(hint.split()), len(hint) // _LONGEST_TOKEN_CHARACTERS)
        if tokens > self.max_prompt_tokens:
            raise StenopoolError(
                "prompt_too_long",
                f"The prompt and vocabulary take at least {tokens} tokens, and {model} has room for "
                f"{self.max_prompt_tokens} (about {round(self.max_prompt_tokens / 1.5, -1):.0f} English "
                "words). Shorten them.",
                "prompt" if options.prompt else "vocabulary",
            )

    def _first_unsupported(self, options: JobOptions) -> tuple[str, str] | None:
        """Return the name of an option that the model would ignore, and what it asks for with the remedy."""
        if options.task == "translate" and not self.translates:
            return "task", "translate; use small, medium or large-v3"
        if options.multilingual and len(self.languages) == 1:
            return "multilingual", "follow changes of language; use a multilingual model like small"
        if options.language and options.language not in self.languages:
            remedy = "a multilingual model like small" if len(self.languages) == 1 else "large-v3-turbo"
            return "language", f"transcribe {NAMES[options.language].title()}; use {remedy}"
        if not self.max_prompt_tokens and (options.hint or not options.no_context):
            param = "prompt" if options.prompt else "vocabulary" if options.vocabulary else "no_context"
            return param, f"be prompted; leave out {param}, or use a model like small"
        if unknown := options.decoding.model_dump(exclude_defaults=True).keys() - self.decoding_settings:
            return f"decoding.{min(unknown)}", f"use {min(unknown)}; leave it out, or use a model like small"
        return None
