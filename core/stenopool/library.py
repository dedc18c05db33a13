"""This module defines the speaker library as users see it. No type here holds an embedding."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from stenopool.job import Failure
from stenopool.parsing.speakers import MAX_SAMPLE_BYTES, MAX_SAMPLE_CHARACTERS, speaker_name, voice_sample

MAX_SAMPLES = 10


@dataclass(frozen=True)
class EnrolledSpeaker:
    """An enrolled speaker is one voice with a name. A person may be enrolled once for each microphone."""

    id: str
    tenant: str
    name: str
    state: Literal["pending", "enrolled", "failed"]
    speech_seconds: float | None  # The embedding was made from this much speech.
    model: str | None  # The embedding model, by the start of its file's hash.
    error: Failure | None
    created_at: datetime


@dataclass(frozen=True)
class EnrolledSpeakerList:
    data: list[EnrolledSpeaker]
    next_cursor: str | None


class Enrolment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: Annotated[str, BeforeValidator(speaker_name)]
    samples: list[str] = Field(
        [], repr=False, max_length=MAX_SAMPLES, description="Data URLs in base64, or s3:// addresses."
    )
    job: str | None = Field(None, description="A job that has succeeded, in place of samples.")
    speaker: str | None = Field(None, description="The speaker of that job, by their present name.")

    @field_validator("samples", mode="before")
    @classmethod
    def _as_samples(cls, given: Any) -> list[str]:
        samples = [
            voice_sample("this speaker", one) for one in (given if isinstance(given, list) else [given])
        ]
        if sum(map(len, samples)) > MAX_SAMPLE_CHARACTERS:
            raise ValueError(f"they may have {MAX_SAMPLE_BYTES:,} bytes in all. Half a minute is enough")
        return samples

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.samples) == bool(self.job) or bool(self.job) != bool(self.speaker):
            raise ValueError("Give either samples, or a job and one of its speakers")
        return self
