"""This module defines a diarized window's result. Being biometric data, it is deleted after use."""

from dataclasses import dataclass

from pydantic import ConfigDict, with_config


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class Utterance:
    """An utterance is a few seconds of one voice with no long pause, in seconds on the media's clock."""

    start: float
    end: float
    local_speaker: int  # This number tells apart the voices of one window, and means nothing in another.
    embedded_seconds: float  # The embedding was made from this much of the speech, free of other voices.
    embedding: bytes  # A unit vector in float16. It is empty if there was too little speech.


@dataclass(frozen=True, slots=True)
class WindowVoices:
    number: int
    channel: int | None
    utterances: list[Utterance]
