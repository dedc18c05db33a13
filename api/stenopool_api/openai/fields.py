"""This module turns OpenAI's form fields into job options. A field that cannot be honoured is refused."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from stenopool.errors import StenopoolError
from stenopool.models.families import capabilities_of
from stenopool.models.languages import language_code
from stenopool.options import parse_options
from stenopool.parsing.fields import from_text, parsed
from stenopool.settings import AUTO

Task = Literal["transcribe", "translate"]


def _known_language(name: str) -> str:
    """Check the name, and keep it as it is, since a tag such as zh-TW also chooses the script."""
    language_code(name)
    return name


_Language = Annotated[str, AfterValidator(_known_language)]
_OPENAI_MODELS = re.compile(r"whisper-1|gpt-[\w.-]*transcribe[\w.-]*")
_UNSUPPORTED = {
    "include": "There are no log probabilities of single tokens. verbose_json has each segment's mean.",
    "chunking_strategy": "Audio is always cut in pauses, with no settings. Send `auto` or nothing.",
    "task": "The route says whether to transcribe or translate.",
    "timestamps": "Use timestamp_granularities here.",
}
_DEFAULT_CHUNKING = [("chunking_strategy", ["auto"]), ("chunking_strategy[type]", ["server_vad"])]


class OpenAiFields(BaseModel, frozen=True):
    """The fields of OpenAI's form that have no job option of the same name."""

    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ()
    stream: bool = False
    temperature: float = Field(0, ge=0, le=1)
    keywords: tuple[str, ...] = ()
    known_speaker_names: tuple[str, ...] = ()
    known_speaker_references: tuple[str, ...] = Field((), description="A data URL for each name.")
    languages: tuple[_Language, ...] = Field((), description="The only languages that may be spoken.")


def parse_openai_fields(form: Mapping[str, Sequence[str]]) -> OpenAiFields:
    given = from_text({name: form[name] for name in OpenAiFields.model_fields if name in form})
    lists = [name for name, field in OpenAiFields.model_fields.items() if field.default == ()]
    given |= {name: [text.strip() for text in form[name] if text.strip()] for name in lists if name in form}
    requested = parsed(OpenAiFields, given)
    if requested.timestamp_granularities and requested.response_format != "verbose_json":
        raise _unsupported("timestamp_granularities", "It needs response_format=verbose_json.")
    if requested.stream and requested.response_format not in ("json", "text", "diarized_json"):
        raise _unsupported("stream", "A stream needs response_format to be json, text or diarized_json.")
    if len(requested.known_speaker_names) != len(requested.known_speaker_references):
        raise _unsupported("known_speaker_references", "Send one for each of known_speaker_names.")
    return requested


def job_fields(form: Mapping[str, Sequence[str]], task: Task, models: Sequence[str]) -> dict[str, Any]:
    """Return the form as job options. A field that is not OpenAI's is an option sent through `extra_body`."""
    requested = parse_openai_fields(form)
    own = {name: texts for name, texts in form.items() if name not in OpenAiFields.model_fields}
    fields = from_text({name: texts for name, texts in own.items() if (name, texts) not in _DEFAULT_CHUNKING})
    for name in (name.partition("[")[0] for name in fields):
        if name in _UNSUPPORTED:
            raise _unsupported(name, _UNSUPPORTED[name])
    if requested.languages and "language" in fields:
        raise _unsupported("languages", "Send language or languages, not both.")
    if requested.languages:
        several = len(set(map(language_code, requested.languages))) > 1
        fields |= (
            {"languages": list(requested.languages)} if several else {"language": requested.languages[0]}
        )
    if requested.known_speaker_names:
        known = zip(requested.known_speaker_names, requested.known_speaker_references, strict=True)
        fields["known_speakers"] = [*fields.get("known_speakers", []), *known]
    if requested.response_format == "diarized_json" and not fields.get("channel_names"):
        fields.setdefault("speakers", "auto")
    if requested.keywords:
        fields["vocabulary"] = [*fields.get("vocabulary", []), *requested.keywords]
    if requested.temperature:
        fields["decoding"] = fields.get("decoding", {}) | {"temperatures": [requested.temperature]}
    fields["task"] = task
    return fields | {"model": model_for(fields.get("model", "whisper-1"), fields, models)}


def model_for(name: str, fields: Mapping[str, Any], models: Sequence[str]) -> str:
    """Resolve a model name. OpenAI's own names mean the first model on offer that takes these options."""
    if name in models or not _OPENAI_MODELS.fullmatch(name):
        return name
    options = parse_options(fields)
    for model in models:
        with suppress(StenopoolError):
            if model != AUTO:  # `auto` finds such a model itself.
                capabilities_of(model).check(model, options)
            return model
    return models[0]  # The default's refusal names the remedy.


def _unsupported(param: str, why: str) -> StenopoolError:
    return StenopoolError("unsupported_option", f"{param}: {why}", param)
