"""This module reads a line of a JSON Lines manifest, in Stenopool's own shape, in NeMo's or in Lhotse's."""

from typing import Any

from pydantic import BaseModel

from stenopool.manifest.columns import OWN, SOURCE_NAMES, Columns, invalid, part_fields, plain_name
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.fields import parsed


class _AudioSource(BaseModel):
    type: str
    source: str
    channels: list[int]


class _Recording(BaseModel):
    sources: list[_AudioSource]
    transforms: list[dict[str, Any]] | None = None


class _Supervision(BaseModel, coerce_numbers_to_str=True):
    text: str | None = None
    speaker: str | None = None


class _Cut(BaseModel):
    start: float
    duration: float
    channel: int | list[int] | None = None
    recording: _Recording
    supervisions: list[_Supervision] = []


def json_fields(given: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """Return the row's source and options. Whatever else it holds goes into its metadata."""
    ranks = {name: rank for rank, name in enumerate(("audio_filepath", *SOURCE_NAMES[:3], "path"))}
    if sources := [key for key in given if columns.is_source(key)]:
        return _own_fields(given, min(sources, key=lambda key: ranks.get(plain_name(key), 0)), columns)
    if "recording" in given:
        return _cut_fields(given)
    if "sources" in given:
        recording = parsed(_Recording, given, "invalid_manifest")
        return _source_fields(recording, None) | {"metadata": _kept(given, "id", "duration")}
    if "recording_id" in given:
        raise invalid("Lhotse's supervisions name no audio. Give its cuts or its recordings.")
    if "tracks" in given or "features" in given:
        raise invalid("this Lhotse cut is not a part of one recording, so it names no audio to transcribe.")
    raise invalid("it has no `source`, no `audio_filepath` as in NeMo, and no `recording` as in Lhotse.")


def _own_fields(given: dict[str, Any], source_key: str, columns: Columns) -> dict[str, Any]:
    fields, data, decoding = {"source": given[source_key]}, {}, {}
    for key, value in given.items():
        name = columns.meaning_of(key)
        if name in Decoding.model_fields:
            decoding[name] = value
        elif name in JobOptions.model_fields and (name, value) != (
            "task",
            "asr",
        ):  # NeMo's word for the default.
            fields[name] = value
        elif key != source_key:
            data[key.strip()[len(OWN) :] if plain_name(key).startswith(OWN) else key] = value
    for name, more in {"metadata": data, "decoding": decoding}.items():
        if more and isinstance(whole := fields.get(name) or {}, dict):
            fields[name] = more | whole
    return part_fields({columns.meaning_of(key): value for key, value in given.items()}) | fields


def _cut_fields(given: dict[str, Any]) -> dict[str, Any]:
    cut = parsed(_Cut, given, "invalid_manifest")
    said = {
        "text": " ".join(filter(None, (supervision.text for supervision in cut.supervisions))),
        "speaker": ", ".join(dict.fromkeys(filter(None, (each.speaker for each in cut.supervisions)))),
    }
    data = _kept(given, "id", "channel", "custom") | {name: text for name, text in said.items() if text}
    channels = [cut.channel] if isinstance(cut.channel, int) else cut.channel
    part = part_fields({"offset": cut.start, "duration": cut.duration})
    return _source_fields(cut.recording, channels) | part | {"metadata": data}


def _source_fields(recording: _Recording, channels: list[int] | None) -> dict[str, Any]:
    """Return the source that holds these channels. If it has more, they are transcribed separately."""
    holding = [entry for entry in recording.sources if not channels or set(channels) & set(entry.channels)]
    if len(holding) != 1:
        raise invalid(f"its channels lie in {len(holding)} files. Give a cut for each file.")
    (entry,) = holding
    if entry.type not in ("file", "url"):
        raise invalid(f"its audio has the type {entry.type[:40]}. Only `file` and `url` are read.")
    if any(transform.get("name") != "Resample" for transform in recording.transforms or []):
        raise invalid("its audio is transformed, as by a change of speed, so the file has other times.")
    has_others = channels and set(entry.channels) - set(channels)
    return {"source": entry.source} | ({"channels": "separate"} if has_others else {})


def _kept(given: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in names if given.get(name) is not None}
