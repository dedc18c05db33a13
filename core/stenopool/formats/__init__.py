"""This package renders the formats from stored segments, so that any of them can be had at any time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

from stenopool.errors import StenopoolError
from stenopool.formats import subtitles, tables, text
from stenopool.formats.cues import Layout
from stenopool.transcript import Transcript

FormatName = Literal["json", "text", "srt", "vtt", "tsv", "verbose_json", "rttm", "diarized_json"]
SPEAKER_FORMATS: tuple[FormatName, ...] = ("rttm", "diarized_json")


class Style(BaseModel, frozen=True):
    """A style says how a transcript is laid out."""

    line_width: int = Field(42, ge=8, le=200, description="Characters in a subtitle line.")
    cjk_line_width: int = Field(16, ge=4, le=200, description="The same for Chinese, Japanese and Korean.")
    max_lines: int = Field(2, ge=1, le=4, description="Lines in a subtitle.")
    normalize: text.Normalization | None = Field(
        None,
        description="For the format `text` only. `basic` gives lower case without punctuation, and "
        "`basic_without_diacritics` also drops accents. Both keep the vowel marks of Indic scripts.",
    )

    @property
    def layout(self) -> Layout:
        return Layout(self.line_width, self.cjk_line_width, self.max_lines)

    def check(self, names: Sequence[FormatName]) -> None:
        if self.normalize and "text" not in names:
            raise StenopoolError("invalid_option", "normalize applies only to the format text.", "normalize")


@dataclass(frozen=True)
class Format:
    extension: str
    media_type: str
    render: Callable[[Transcript, Style], str]


_TRANSCRIPT = TypeAdapter(Transcript)

FORMATS: dict[FormatName, Format] = {
    "json": Format("json", "application/json", lambda t, _: _TRANSCRIPT.dump_json(t).decode() + "\n"),
    "text": Format("txt", "text/plain", lambda t, style: text.paragraphs(t, style.normalize)),
    "srt": Format(
        "srt", "application/x-subrip; charset=utf-8", lambda t, style: subtitles.srt(t, style.layout)
    ),
    "vtt": Format("vtt", "text/vtt", lambda t, style: subtitles.vtt(t, style.layout)),
    "tsv": Format("tsv", "text/tab-separated-values", lambda t, _: tables.tsv(t)),
    "verbose_json": Format("verbose.json", "application/json", lambda t, _: tables.verbose_json(t)),
    "rttm": Format("rttm", "text/plain", lambda t, _: tables.rttm(t)),
    "diarized_json": Format("diarized.json", "application/json", lambda t, _: tables.diarized_json(t)),
}
