"""What a model can do. The API judges by the model's name, and the worker again by its tokenizer."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.options import MAX_PROMPT_TOKENS, JobOptions

_LONGEST_TOKEN_CHARACTERS = 20


@dataclass(frozen=True)
class Capabilities:
    model: str
    languages: frozenset[str]
    translates: bool

    @classmethod
    def by_name(cls, model: str) -> Self:
        name = PurePath(model).name.lower()
        # Distil-Whisper's own models claim every language and write English.
        if name.endswith(".en") or model.startswith("distil-whisper/"):
            return cls(model, frozenset({"en"}), translates=False)
        return cls(model, frozenset(NAMES), translates="turbo" not in name)

    def check(self, options: JobOptions, prompt_tokens: int | None = None) -> None:
        """Refuse options that the model would ignore. With no token count, only a sure excess is."""
        if options.task == "translate" and not self.translates:
            raise self._cannot("translate; use small, medium or large-v3", "task")
        if options.multilingual and len(self.languages) == 1:
            raise self._cannot(
                "follow changes of language; use a multilingual model like small", "multilingual"
            )
        if options.language and options.language not in self.languages:
            remedy = "a multilingual model like small" if len(self.languages) == 1 else "large-v3-turbo"
            raise self._cannot(f"transcribe {NAMES[options.language].title()}; use {remedy}", "language")
        hint = options.hint
        tokens = prompt_tokens or max(len(hint.split()), len(hint) // _LONGEST_TOKEN_CHARACTERS)
        if tokens > MAX_PROMPT_TOKENS:
            raise StenopoolError(
                "prompt_too_long",
                f"The prompt and vocabulary take at least {tokens} tokens, and Whisper has room for "
                f"{MAX_PROMPT_TOKENS} (about 150 English words). Shorten them.",
                "prompt" if options.prompt else "vocabulary",
            )

    def _cannot(self, what: str, param: str) -> StenopoolError:
        return StenopoolError("unsupported_option", f"The model {self.model} cannot {what}.", param)
