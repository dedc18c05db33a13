"""This package renders the output formats from stored segments, so every job can give every format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from stenopool.errors import StenopoolError
from stenopool.formats import segment_table, styled_subtitles, subtitles, tables, text, tiers, word_document
from stenopool.formats.cue_rules import Violation, violations
from stenopool.formats.layout import Layout
from stenopool.formats.stream import TranscriptStream, in_chunks
from stenopool.formats.timecodes import shifted
from stenopool.formats.translation import translated
from stenopool.parsing.fields import parsed
from stenopool.parsing.times import MAX_SECONDS, Seconds
from stenopool.segments import TranscriptData

TextFormatName = Literal[
    "json",
    "text",
    "srt",
    "vtt",
    "tsv",
    "verbose_json",
    "rttm",
    "diarized_json",
    "jsonl",
    "ttml",
    "ass",
    "eaf",
    "textgrid",
]
FormatName = Literal[TextFormatName, "docx"]
SPEAKER_FORMATS: tuple[FormatName, ...] = ("rttm", "diarized_json")
PARQUET_IS_A_TABLE = (
    "parquet is one table of many recordings. A batch's `transcripts` route gives it, and so does the "
    "command with --output-dir"
)

# stenopool-client leaves these libraries out. Each has its module's name and its package's.
_LIBRARIES = {
    "docx": ("docx", "python-docx"),
    "ttml": ("ttconv", "ttconv"),
    "ass": ("pysubs2", "pysubs2"),
    "eaf": ("pympi", "pympi-ling"),
    "textgrid": ("praatio", "praatio"),
}
# Each of these style options affects only the formats listed with it.
_FORMATS_OF_OPTION: dict[str, tuple[FormatName, ...]] = {
    "normalize": ("text",),
    "show_times": ("text", "docx"),
    "highlight_words": ("srt", "vtt"),
    "timecode_offset": ("srt", "vtt", "ttml", "ass", "text", "docx"),
}


class Style(BaseModel, frozen=True):
    """A style says how a transcript is laid out."""

    line_width: int = Field(42, ge=8, le=200, description="Characters in a subtitle line.")
    cjk_line_width: int = Field(16, ge=4, le=200, description="The same for Chinese, Japanese and Korean.")
    max_lines: int = Field(2, ge=1, le=4, description="Lines in a subtitle.")
    max_cps: float = Field(
        20, ge=1, le=100, description="Characters a second that a subtitle's reader manages."
    )
    min_gap: float | None = Field(
        None, ge=0, le=2, description="Seconds between subtitles. Unset: two frames."
    )
    min_duration: float = Field(
        0.834, ge=0, le=10, description="The fewest seconds that a subtitle is shown."
    )
    max_duration: float = Field(7, ge=1, le=60, description="The most seconds that a subtitle is shown.")
    frame_rate: float | None = Field(
        None, ge=10, le=120, description="Put subtitles' times on frames, at a rate such as 25 or 23.976."
    )
    normalize: text.Normalization | None = Field(
        None,
        description="For the format `text` only. `basic` gives lower case without punctuation, and "
        "`basic_without_diacritics` also drops accents. Both keep the vowel marks of Indic scripts.",
    )
    show_times: bool = Field(
        False, description="In `text`, begin each paragraph with its time. `docx` always has them."
    )
    highlight_words: bool = Field(False, description="In subtitles, underline each word while it is spoken.")
    timecode_offset: Seconds = Field(
        0,
        ge=-MAX_SECONDS,
        le=MAX_SECONDS,
        description="Add this to the times in subtitles, `text` and `docx`: seconds, or a time such as "
        "`10:00:00`. It may be negative.",
    )

    @property
    def layout(self) -> Layout:
        lines = self.line_width, self.cjk_line_width, self.max_lines, self.highlight_words
        return Layout(
            *lines, self.max_cps, self.min_gap, self.min_duration, self.max_duration, self.frame_rate
        )

    @model_validator(mode="after")
    def _durations_in_order(self) -> Self:
        if self.min_duration > self.max_duration:
            raise ValueError("min_duration must not be above max_duration")
        return self

    def check(self, names: Sequence[str]) -> None:
        """Refuse an option that none of these formats would follow."""
        for option, formats in _FORMATS_OF_OPTION.items():
            if getattr(self, option) and not set(names) & set(formats):
                which = f"format{'s' * (len(formats) > 1)} {', '.join(formats)}"
                raise StenopoolError("invalid_option", f"{option} applies only to the {which}.", option)


class _StyleAlone(Style, frozen=True, extra="forbid"):
    """A Style that refuses unknown fields. Style itself ignores them, because query models extend it."""


@dataclass(frozen=True)
class Format:
    extension: str
    media_type: str
    write: Callable[[TranscriptStream, Style], Iterable[str | bytes]]
    joins: bool = False  # The renderings of several recordings, one after another, are still valid.
    is_binary: bool = False

    @property
    def content_type(self) -> str:
        return self.media_type if self.is_binary else f"{self.media_type.partition(';')[0]}; charset=utf-8"

    def chunks(self, stream: TranscriptStream, style: Style) -> Iterator[bytes]:
        return in_chunks(self.write(stream, style))

    def content(self, transcript: TranscriptData, style: Style) -> bytes:
        return b"".join(self.chunks(TranscriptStream.of(transcript), style))

    def render(self, transcript: TranscriptData, style: Style) -> str | bytes:
        content = self.content(transcript, style)
        return content if self.is_binary else content.decode()


def _text(stream: TranscriptStream, style: Style) -> Iterator[str]:
    segments = shifted(stream, style.timecode_offset).segments(with_words=False)
    return text.paragraphs(segments, style.normalize, with_times=style.show_times)


def _srt(stream: TranscriptStream, style: Style) -> Iterator[str]:
    return subtitles.srt(shifted(stream, style.timecode_offset), style.layout)


def _vtt(stream: TranscriptStream, style: Style) -> Iterator[str]:
    return subtitles.vtt(shifted(stream, style.timecode_offset), style.layout)


def _ttml(stream: TranscriptStream, style: Style) -> list[str]:
    return [styled_subtitles.ttml(shifted(stream, style.timecode_offset), style.layout)]


def _ass(stream: TranscriptStream, style: Style) -> list[str]:
    return [styled_subtitles.ass(shifted(stream, style.timecode_offset), style.layout)]


def check_subtitles(stream: TranscriptStream, style: Style) -> Iterator[Violation]:
    """Yield the places where a transcript's SRT file, in this style, still breaks the style's rules."""
    return violations(
        subtitles.labelled_cues(shifted(stream, style.timecode_offset), style.layout), style.layout
    )


def _docx(stream: TranscriptStream, style: Style) -> list[bytes]:
    return [word_document.docx(stream, style.timecode_offset)]


_JSON, _JSONL = "application/json", segment_table.MEDIA_TYPES["jsonl"]

FORMATS: dict[FormatName, Format] = {
    "json": Format("json", _JSON, lambda t, _: tables.own_json(t), joins=True),
    "text": Format("txt", "text/plain", _text),
    "srt": Format("srt", "application/x-subrip; charset=utf-8", _srt),
    "vtt": Format("vtt", "text/vtt", _vtt),
    "ttml": Format("ttml", "application/ttml+xml; charset=utf-8", _ttml),
    "ass": Format("ass", "text/x-ssa", _ass),
    "eaf": Format("eaf", "text/x-eaf+xml", lambda t, _: [tiers.eaf(t)]),
    "textgrid": Format("TextGrid", "text/praat-textgrid", lambda t, _: [tiers.textgrid(t)]),
    "tsv": Format("tsv", "text/tab-separated-values", lambda t, _: tables.tsv(t)),
    "verbose_json": Format("verbose.json", _JSON, lambda t, _: tables.verbose_json(t), joins=True),
    "rttm": Format("rttm", "text/plain", lambda t, _: [tables.rttm(t.head)], joins=True),
    "diarized_json": Format("diarized.json", _JSON, lambda t, _: tables.diarized_json(t), joins=True),
    "jsonl": Format("jsonl", _JSONL, lambda t, _: segment_table.jsonl(t.head, t.segments()), joins=True),
    "docx": Format("docx", word_document.MEDIA_TYPE, _docx, is_binary=True),
}


def render(transcript: TranscriptData, name: str, layout: Mapping[str, Any]) -> str | bytes:
    """Render a transcript from a format's name and layout options as a program gave them."""
    if name not in FORMATS:
        cause = PARQUET_IS_A_TABLE if name == "parquet" else f"choose from {', '.join(FORMATS)}"
        raise StenopoolError("invalid_option", f"format: {cause}.", "format")
    style = parsed(_StyleAlone, {key: value for key, value in layout.items() if key != "language"})
    style.check([name])
    if (library := _LIBRARIES.get(name)) and not find_spec(library[0]):
        raise ImportError(f"The format {name} needs {library[1]}: pip install {library[1]}")
    return FORMATS[name].render(in_language(transcript, layout.get("language")), style)


def in_language(transcript: TranscriptData, language: str | None) -> TranscriptData:
    return translated(TranscriptStream.of(transcript), language).head if language else transcript
