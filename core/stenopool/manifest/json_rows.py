"""This module reads a line of a JSON Lines manifest, in Stenopool's own shape, in NeMo's or in Lhotse's."""

import re
from typing import Any

from pydantic import BaseModel

from stenopool.manifest.columns import OPTIONS, PART, Columns, invalid, part_fields, rank, row_fields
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
    if sources := [key for key in given if columns.is_source(key)]:
        return _own_fields(given, min(sources, key=lambda key: (key != "audio_filepath", rank(key))), columns)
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
    named = {key: columns.meaning_of(key) for key in given if key != source_key}
    # NeMo's word for our default task is "asr".
    options = {k: n for k, n in named.items() if n in OPTIONS[1:] and (n, given[k]) != ("task", "asr")}
    data = {re.sub(r"(?i)^\s*metadata\.", "", key): given[key] for key in named if key not in options}
    meant = {name: given[key] for key, name in named.items() if key in options or name in PART}
    return row_fields(meant | {"source": given[source_key]}, data)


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
