"""This module lists the model families. A model's name decides its family, its engine and what it can do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stenopool.errors import StenopoolError
from stenopool.models.capabilities import Capabilities
from stenopool.models.languages import NAMES
from stenopool.options import MAX_PROMPT_TOKENS, Decoding


@dataclass(frozen=True)
class ModelFamily:
    """A model family is a group of models that one engine runs."""

    pattern: str  # A model belongs to the first family whose pattern is found in its name, in any case.
    engine_module: str  # It has `fetch` and `load`. Only a process that needs the model imports it.
    capabilities: Capabilities
    # Each pattern that is found in a model's name changes some of the capabilities.
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    hub_ids: Mapping[str, str] = field(default_factory=dict)  # Short names, each with its Hugging Face id.
    aliases: Mapping[str, str] = field(default_factory=dict)  # Other spellings of the short names.


_WHISPER_SIZES = (
    *("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"),
    *("tiny.en", "base.en", "small.en", "medium.en"),
)
MODEL_FAMILIES = [
    # Whisper comes last and takes any name, because its fine-tunes are called anything.
    ModelFamily(
        pattern="",
        engine_module="stenopool_worker.engines.whisper.engine",
        capabilities=Capabilities(
            languages=frozenset(NAMES),
            translates=True,
            max_prompt_tokens=MAX_PROMPT_TOKENS,
            decoding_settings=frozenset(Decoding.model_fields),
        ),
        variants={
            r"turbo[^/]*/*$": {"translates": False},
            # Distil-Whisper's own models claim every language and write English.
            r"\.en/*$|^distil-whisper/": {"translates": False, "languages": frozenset({"en"})},
        },
        hub_ids={size: f"openai/whisper-{size}" for size in _WHISPER_SIZES},
        aliases={"turbo": "large-v3-turbo", "large": "large-v3"},
    ),
]


def family_of(model: str) -> ModelFamily:
    return next(family for family in MODEL_FAMILIES if re.search(family.pattern, model, re.IGNORECASE))


def capabilities_of(model: str) -> Capabilities:
    """Return what the model can do, as far as its name shows."""
    family = family_of(model)
    capabilities = family.capabilities
    for pattern, changes in family.variants.items():
        if re.search(pattern, model, re.IGNORECASE):
            capabilities = replace(capabilities, **changes)
    return capabilities


def short_names() -> list[str]:
    return [name for family in MODEL_FAMILIES for name in family.hub_ids]


def hub_id(model: str) -> str:
    """Return the Hugging Face id of a model that is given by a short name or by that id."""
    family = family_of(model)
    if found := family.hub_ids.get(family.aliases.get(model.lower(), model.lower())):
        return found
    if model.count("/") != 1 or model.startswith((".", "/", "~")):
        names = ", ".join(short_names())
        message = f"{model} is no folder, no Hugging Face id (owner/name) and none of {names}."
        raise StenopoolError("unknown_model", message, "model")
    return model
