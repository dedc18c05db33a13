"""This module defines what diarizing a window gives. It is biometric, so it is deleted after use."""

from dataclasses import dataclass

from pydantic import ConfigDict, with_config


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class Utterance:
    """An utterance is a few seconds of one voice with no long pause, in seconds on the media's clock."""

    start: float
    end: float
    local_speaker: int  # It tells the voices of one window apart, and means nothing in another.
    embedded_seconds: float  # The embedding was made from so much of it, in which nobody else spoke.
    embedding: bytes  # It is a unit vector in float16, or empty.


@dataclass(frozen=True, slots=True)
class WindowVoices:
    number: int
    channel: int | None
    utterances: list[Utterance]
