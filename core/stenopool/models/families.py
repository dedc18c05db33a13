"""This module lists the model families. A model's name decides its family, its engine and what it can do."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stenopool.errors import StenopoolError
from stenopool.models.capabilities import MAX_BOOSTED_TERMS, Capabilities
from stenopool.models.languages import NAMES
from stenopool.options import MAX_PROMPT_TOKENS, Decoding


@dataclass(frozen=True)
class ModelFamily:
    """A model family is a group of models that one engine runs."""

    pattern: str  # A model belongs to the first family whose pattern is found in its name, in any case.
    engine_module: str  # The module with `fetch` and `load`, which is imported only when a model is needed.
    capabilities: Capabilities
    # Each pattern that is found in a model's name changes some of the capabilities.
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    hub_ids: Mapping[str, str] = field(default_factory=dict)  # Short names, each with its Hugging Face id.
    aliases: Mapping[str, str] = field(default_factory=dict)  # Other spellings of the short names.
    model_type: str | None = None  # The type in a checkpoint's config.json, which overrides its name.
    members: Sequence[str] = ()  # A family with members has no files, and its module has `combine` instead.
    ranking: Sequence[str] = ()  # Patterns of names, in the order in which `auto` prefers the models.

    def capabilities_of(self, model: str) -> Capabilities:
        capabilities = self.capabilities
        for pattern, changes in self.variants.items():
            if re.search(pattern, model, re.IGNORECASE):
                capabilities = replace(capabilities, **changes)
        return capabilities


_ENGLISH_ONLY = {"translates": False, "languages": frozenset({"en"})}
_CONFORMER = Capabilities(
    languages=frozenset(),
    detects_language=False,
    max_boosted_terms=MAX_BOOSTED_TERMS,
    follows_grammar=True,
    decoding_settings=frozenset({"compression_ratio_threshold", "log_prob_threshold", "suppress_regex"}),
)
_PARAKEET_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
PARAKEET = ModelFamily(
    pattern=r"parakeet[^/]*/*$",
    engine_module="stenopool_worker.engines.parakeet.engine",
    capabilities=replace(
        _CONFORMER,
        languages=frozenset(_PARAKEET_LANGUAGES.split()),
        misspelt_languages=frozenset({"el"}),  # Its vocabulary has no final sigma.
    ),
    variants={r"^nvidia/.*(0\.6b-v2|1\.1b|110m)$": _ENGLISH_ONLY},
    hub_ids={"parakeet": "nvidia/parakeet-tdt-0.6b-v3"},
    model_type="parakeet_tdt",
)
GRANITE = ModelFamily(
    pattern=r"granite[^/]*/*$",
    engine_module="stenopool_worker.engines.granite.engine",
    capabilities=replace(_CONFORMER, languages=frozenset({"de", "en", "es", "fr", "it", "ja", "pt"})),
    hub_ids={"granite": "ibm-granite/granite-speech-5.0-470m-turboctc"},
    model_type="granite_speech5_ctc",
)
_WHISPER_SIZES = (
    *("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"),
    *("tiny.en", "base.en", "small.en", "medium.en"),
)
# A fine-tune for another language has more in its name, as in faster-distil-whisper-large-v3-german.
_DISTIL_CONVERSION = (
    r"(^|/)(faster-)?distil-(whisper-)?(small|medium|large)(-v[\d.]+)?(-ct2|-int8|-b?f(loat|p)?16)*/*$"
)
WHISPER = ModelFamily(
    pattern="",
    engine_module="stenopool_worker.engines.whisper.engine",
    capabilities=Capabilities(
        languages=frozenset(NAMES),
        translates=True,
        max_prompt_tokens=MAX_PROMPT_TOKENS,
        follows_grammar=True,
        decoding_settings=frozenset(Decoding.model_fields),
    ),
    variants={
        r"turbo[^/]*/*$": {"translates": False},
        # Distil-Whisper's own models, and their conversions, claim every language and write English.
        rf"\.en/*$|^distil-whisper/|{_DISTIL_CONVERSION}": _ENGLISH_ONLY,
    },
    hub_ids={size: f"openai/whisper-{size}" for size in _WHISPER_SIZES},
    aliases={"turbo": "large-v3-turbo", "large": "large-v3"},
    model_type="whisper",
    ranking=(r"large(-v3)?$", "turbo", "large", "medium", "small", "base", "tiny"),
)
BEST = ModelFamily(
    pattern="^best$",
    engine_module="stenopool_worker.engines.best.engine",
    capabilities=replace(_CONFORMER, languages=WHISPER.capabilities.languages, detects_language=True),
    members=("parakeet", "granite", "small"),
)
# `auto` prefers an earlier family. Whisper is last and takes any name, as its fine-tunes are called anything.
MODEL_FAMILIES = [BEST, PARAKEET, GRANITE, WHISPER]


def family_of(model: str, model_type: str | None = None) -> ModelFamily:
    """Return the model's family, by `model_type`, or else by its config.json, or else by its name."""
    model_type = model_type or declared_type(Path(model))
    typed = (family for family in MODEL_FAMILIES if model_type and family.model_type == model_type)
    named = (family for family in MODEL_FAMILIES if re.search(family.pattern, model, re.IGNORECASE))
    return next(typed, None) or next(named)


def declared_type(folder: Path) -> str | None:
    """Return the type in a model folder's configuration. A broken file is reported when it is loaded."""
    with suppress(OSError, ValueError, RuntimeError, KeyError, TypeError):
        config = json.loads((folder.expanduser() / "config.json").read_bytes())
        # CTranslate2's format declares no type, but only Whisper's lists the tokens of languages.
        return WHISPER.model_type if "lang_ids" in config else str(config["model_type"])
    return None


def capabilities_of(model: str) -> Capabilities:
    """Return what the model can do, as far as can be known without loading it."""
    return family_of(model).capabilities_of(model)


def rank_of(model: str) -> tuple[int, int]:
    """Return a key that sorts the best model first."""
    family = family_of(model)
    has_pattern = [bool(re.search(pattern, model, re.IGNORECASE)) for pattern in family.ranking]
    return MODEL_FAMILIES.index(family), [*has_pattern, True].index(True)


def short_names() -> list[str]:
    return [name for family in reversed(MODEL_FAMILIES) for name in family.hub_ids]


def members_of(model: str) -> Sequence[str]:
    """Return the models whose files this one needs, which for most is the model itself."""
    return family_of(model).members or [model]


def with_each_family(models: Sequence[str]) -> list[str]:
    """Add the first model of each family that has none among these."""
    missing = (family for family in MODEL_FAMILIES if all(family_of(model) is not family for model in models))
    return [*models, *(name for family in missing for name in list(family.hub_ids)[:1])]


def expand_short_name(model: str) -> str:
    """Return the Hugging Face id of a short name. Any other name is returned as it is."""
    family = family_of(model)
    return family.hub_ids.get(family.aliases.get(model.lower(), model.lower()), model)


def is_hub_id(model: str) -> bool:
    return model.count("/") == 1 and not model.startswith((".", "/", "~"))


def hub_id(model: str) -> str:
    """Return the Hugging Face id of a model that is given by a short name or by that id."""
    if not is_hub_id(found := expand_short_name(model)):
        names = ", ".join([*short_names(), "best"])
        message = f"{model} is no folder, no Hugging Face id (owner/name) and none of {names}."
        raise StenopoolError("unknown_model", message, "model")
    return found
