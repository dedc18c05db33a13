"""This module defines the job options, once for the API, the command and the docs."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)

from stenopool.errors import StenopoolError
from stenopool.formats import PARQUET_IS_A_TABLE, SPEAKER_FORMATS, FormatName, Style
from stenopool.formats.segment_table import COLUMNS
from stenopool.models.languages import chinese_script, language_code, language_of_tag
from stenopool.models.patterns import compile_pattern
from stenopool.network.addresses import redacted
from stenopool.network.s3_urls import as_folder
from stenopool.parsing import speakers as speaker_parsing
from stenopool.parsing.fields import parsed
from stenopool.parsing.local_files import with_files_read
from stenopool.parsing.phrases import has_word, split_terms
from stenopool.parsing.questions import Question, checked_questions
from stenopool.parsing.redaction import HIDDEN, RedactionKind, redaction_kinds, redaction_terms
from stenopool.parsing.spelling import spelling_rules
from stenopool.parsing.subtitles import is_subtitles
from stenopool.parsing.times import MAX_SECONDS, Seconds
from stenopool.parsing.typed_input import MAX_LIST_BYTES

MAX_METADATA_BYTES = 16_384
MAX_METADATA_DEPTH = 32
IMMATERIAL = ("priority", "metadata")  # These options change neither a transcript nor its exports.
INSIGHT_OPTIONS = ("summary", "chapters", "questions", "translate_to")  # They need a language model.
# Half of the decoder's 448 positions, less the token that opens a prompt.
MAX_PROMPT_TOKENS = 223
MAX_GRAMMAR_CHARACTERS = 65_536

_SEARCH_SETTINGS = {"beam_size", "temperatures", "length_penalty", "max_initial_timestamp"}
_VerbatimText = Annotated[str, StringConstraints(strip_whitespace=False)]

Timestamps = Literal["word", "segment", "none"]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Decoding(_Strict):
    """Decoding settings are for experts. The defaults never sample, so the same audio gives the same text."""

    beam_size: int | None = Field(
        None,
        ge=1,
        le=16,
        description="Beams for every window. Unset: a quick search, then 5 beams if in doubt.",
    )
    temperatures: tuple[Annotated[float, Field(ge=0, le=2)], ...] = Field(
        (0.0,),
        min_length=1,
        max_length=8,
        description="Tried in turn while a window fails a check. "
        "Any above 0 samples, so two runs may differ.",
    )
    compression_ratio_threshold: float = Field(
        2.4, gt=0, description="Text that compresses better than this counts as repetition."
    )
    log_prob_threshold: float = Field(
        -1.0, le=0, description="A mean token log probability below this counts as low."
    )
    no_speech_threshold: float = Field(
        0.6, ge=0, le=1, description="Above this no-speech probability, text of low probability is dropped."
    )
    length_penalty: float = Field(
        1.0, ge=-4, le=4, description="Higher makes beam search favour longer text."
    )
    suppress_blank: bool = Field(
        True, description="Forbid a window's text to be empty or start with a blank."
    )
    suppress_non_speech: bool = Field(
        True, description="Forbid symbols, such as brackets, quotation marks and music notes."
    )
    suppress_tokens: tuple[Annotated[int, Field(ge=0, lt=50_257)], ...] = Field(
        (), max_length=4096, description="Further text tokens to forbid, by id."
    )
    max_initial_timestamp: float | None = Field(
        None,
        ge=0,
        le=30,
        description="Latest first timestamp in a window, in seconds. Setting it takes segment times from "
        "Whisper's timestamp tokens, as translation does.",
    )
    suppress_regex: _VerbatimText | None = Field(
        None,
        max_length=1024,
        description="Forbid every token in which this RE2 pattern matches, such as `[0-9]`.",
    )

    @field_validator("suppress_regex")
    @classmethod
    def _compilable(cls, pattern: str | None) -> str | None:
        if pattern:
            compile_pattern(pattern)
        return pattern or None


class Output(Style, frozen=True, extra="forbid", str_strip_whitespace=True):
    """An output says where to export a transcript, in which formats and in what layout."""

    prefix: str = Field(description="s3://bucket/folder/")
    formats: tuple[FormatName, ...] = Field(("json",), min_length=1)
    redacted_audio: bool = Field(False, description="Also export the recording with its secrets silent.")

    @field_validator("prefix")
    @classmethod
    def _as_folder(cls, prefix: str) -> str:
        if not prefix.startswith("s3://"):
            raise ValueError(
                "it must be s3://bucket/folder/. For a local folder, the command has --output-dir"
            )
        return as_folder(prefix)

    @field_validator("formats", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        if not _is_text(given):
            return given
        if "parquet" in (names := tuple(dict.fromkeys(term.lower() for term in _terms(given)))):
            raise ValueError(PARQUET_IS_A_TABLE)
        return names


class JobOptions(_Strict):
    """These options say how one recording is transcribed."""

    model: str | None = Field(
        None,
        description="A model on offer, or `auto` to choose one by the language. Locally: `parakeet`, "
        "`granite`, `best`, a Whisper size, a Hugging Face id or a folder. "
        "Unset: the first on offer, which by default is `auto`.",
    )
    task: Literal["transcribe", "translate"] = Field("transcribe", description="`translate` writes English.")
    language: str | None = Field(
        None,
        description="Hold all speech to this language: a code or a name, such as de or German. "
        "Unset: each stretch is written in its own.",
    )
    languages: tuple[str, ...] = Field(
        (), description="The only languages that may be spoken, as in `en,es`."
    )
    chinese_script: Literal["simplified", "traditional"] | None = Field(
        None,
        description="The characters for Chinese. A language such as zh-TW or zh-Hans sets this too. "
        "Unset: simplified for Mandarin.",
    )
    verbatim: bool = Field(
        False,
        description="Keep fillers, stutters and numbers as the model writes them. By default fillers and "
        "stutters are left out, and numbers are written as people write them.",
    )
    multilingual: bool = Field(
        False,
        description="Detect the language anew after each pause of half a second, for speakers who change it "
        "every few words. This is slower, as the windows are shorter.",
    )
    prompt: str | None = Field(None, description="Text whose spelling and style every window follows.")
    vocabulary: tuple[str, ...] = Field(
        (),
        description="Names and terms to favour, as a list or with commas. The command also takes a file. "
        "Parakeet and Granite take 2,000. "
        f"On Whisper, they may take {MAX_PROMPT_TOKENS} tokens with the prompt.",
    )
    no_context: bool = Field(
        True,
        description="False (`--context`) prompts each window with the text before it, "
        "so windows run one at a time.",
    )
    timestamps: Timestamps = Field(
        "word", description="`segment` leaves out words; `none` skips alignment, for one segment per window."
    )
    single_segment: bool = Field(
        False, description="Give the whole transcript as one segment, which appears at the end."
    )
    channels: Literal["mix", "separate"] = Field(
        "mix",
        description="`separate` transcribes each of up to 16 channels alone, "
        "and orders the segments by time.",
    )
    track: int | str | None = Field(
        None,
        description="The audio track, by its number from 0 or by its language. `all` transcribes each track "
        "as a channel. Unset: the track that is tagged with `language`, or else the default one.",
    )
    start: Seconds = Field(
        0,
        ge=0,
        le=MAX_SECONDS,
        description="Transcribe only from here: seconds, or a time such as `1:02:03.5`. "
        "Times stay on the media's clock.",
    )
    end: Seconds | None = Field(None, gt=0, le=MAX_SECONDS, description="Transcribe only up to here.")
    speakers: Annotated[int | str | None, BeforeValidator(speaker_parsing.speaker_count)] = Field(
        None,
        description="Say who speaks: `auto`, their number, or a range such as `2-5`. "
        "Segments then come at the end.",
    )
    known_speakers: Annotated[dict[str, str], BeforeValidator(speaker_parsing.known_speakers)] = Field(
        {},
        repr=False,
        description="Names, each with a sample of its voice, as in `Ada=ada.wav`. It implies `speakers`.",
    )
    speaker_library: bool = Field(
        False, description="Name the voices that have been enrolled in the library. It implies `speakers`."
    )
    channel_names: Annotated[tuple[str, ...], BeforeValidator(speaker_parsing.channel_names)] = Field(
        (), description="With separate channels or tracks, the speaker of each, as in `agent,caller`."
    )
    redact: Annotated[tuple[RedactionKind, ...], BeforeValidator(redaction_kinds)] = Field(
        (),
        description="Remove these from the text and the audio: `all`, or some of `name`, `phone`, `card`, "
        "`account`, `email`, `address`, `birth_date`, `id`, `password`, `keypad` and `number`. "
        "Segments then come at the end.",
    )
    redact_style: Literal["label", "numbered"] = Field(
        "label", description="With `numbered`, `[NAME 1]` is the same person throughout a recording."
    )
    redact_terms: Annotated[tuple[str, ...], BeforeValidator(redaction_terms)] = Field(
        (),
        repr=False,
        description="Further words and phrases to remove, as a list or with commas. "
        "The command also takes the name of a file.",
    )
    spelling: Annotated[dict[str, str], BeforeValidator(spelling_rules)] = Field(
        {},
        repr=False,
        description="What is heard and what to write for it, as a JSON object, as two columns, or as in "
        "`steno pool=Stenopool`. The command also takes the name of a file.",
    )
    script: _VerbatimText | None = Field(
        None,
        repr=False,
        description="The words that are said, as text, SRT or WebVTT, or the `s3://` address of a file. "
        "The transcript has exactly these words, with times. "
        "The command also takes a file, which may be a Word file.",
    )
    keep_cues: bool | None = Field(
        None, description="Make each segment one subtitle. Unset: true if the script is a subtitle file."
    )
    grammar: _VerbatimText | None = Field(
        None,
        description=f"A GBNF grammar of up to {MAX_GRAMMAR_CHARACTERS:,} characters, which each "
        "window's text follows. The command also takes the name of a file.",
    )
    summary: bool = Field(False, description="Ask the language model for a summary.")
    chapters: bool = Field(False, description="Ask the language model for chapters, with titles and times.")
    questions: Annotated[dict[str, Question], BeforeValidator(checked_questions)] = Field(
        {},
        description="Questions for the language model: an object from a name to a question, or to a "
        "JSON Schema with a `description`. The command also takes a file, or `paid:boolean=Was it paid?`.",
    )
    translate_to: tuple[str, ...] = Field(
        (), description="Languages that the language model translates the transcript into, as in `de,fr`."
    )
    decoding: Decoding = Field(
        Decoding(), description="Expert settings, as a JSON object. Each is also a flag of its own."
    )
    priority: int = Field(0, ge=-100, le=100, description="Higher goes first.")
    metadata: dict[str, JsonValue] = Field(
        {},
        description=f"Your own JSON object of up to {MAX_METADATA_BYTES // 1024} KiB and "
        f"{MAX_METADATA_DEPTH} levels, returned with the job.",
    )
    webhook_url: str | None = Field(
        None, description="Gets a signed POST when the job or the batch ends. It needs a server."
    )
    output: Output | None = Field(
        None,
        description="An S3 prefix to export to, or a JSON object with `prefix` and `formats`. "
        "It needs a server.",
    )

    @property
    def hint(self) -> str:
        """Return the vocabulary and the prompt as one text, which is what the model is given."""
        terms = ", ".join(self.vocabulary) + "." if self.vocabulary else ""
        return f"{terms} {self.prompt or ''}".strip()

    @property
    def part_suffix(self) -> str:
        """Return the suffix that tells apart the files of two parts of one recording, such as `.90-120.5`."""
        start, end = (f"{time:.3f}".rstrip("0").rstrip(".") for time in (self.start, self.end or 0))
        return f".{start}-{end if self.end else 'end'}" if self.start or self.end else ""

    @property
    def only_language(self) -> str | None:
        """Return the language that all of the job's speech is held to, if there is one."""
        return self.language or (self.languages[0] if len(self.languages) == 1 else None)

    @property
    def has_channels(self) -> bool:
        """Say whether segments carry a channel, because channels or tracks are transcribed apart."""
        return self.channels == "separate" or self.track == "all"

    @property
    def diarizes(self) -> bool:
        return bool(self.speakers or self.known_speakers or self.speaker_library)

    def written_language(self, spoken: str) -> str:
        return "en" if self.task == "translate" else spoken

    @property
    def redacts(self) -> bool:
        return bool(self.redact or self.redact_terms)

    @property
    def wants_insights(self) -> bool:
        return any(getattr(self, name) for name in INSIGHT_OPTIONS)

    @property
    def speaker_range(self) -> tuple[int, int]:
        bounds = re.findall("[0-9]+", str(self.speakers)) or [1, speaker_parsing.MAX_SPEAKERS]
        return int(bounds[0]), int(bounds[-1])

    def channel_name(self, channel: int | None) -> str | None:
        return None if channel is None else dict(enumerate(self.channel_names)).get(channel)

    def check_formats(self, names: Sequence[str]) -> None:
        if not (self.diarizes or self.channel_names or self.script) and (
            needy := set(names) & set(SPEAKER_FORMATS)
        ):
            message = f"The format {min(needy)} says who speaks. Add speakers=auto, or channel_names."
            raise StenopoolError("invalid_option", message, "speakers")

    def shown(self) -> Self:
        """Return the options for a reply, with the webhook's credentials and all that is secret hidden."""
        url, terms = self.webhook_url and redacted(self.webhook_url), self.redact_terms and (HIDDEN,)
        return self.without_steering_text().model_copy(update={"webhook_url": url, "redact_terms": terms})

    def without_steering_text(self) -> Self:
        """Hide the prompt and the vocabulary of a job that redacts, since they often hold its names."""
        hidden = {"prompt": HIDDEN, "vocabulary": (HIDDEN,)} if self.redacts else {}
        return self.model_copy(update={name: value for name, value in hidden.items() if getattr(self, name)})

    def check_nothing_is_hidden(self) -> None:
        """Refuse a reply's placeholder that was sent back, or that stands for what a job no longer has."""
        given = {"prompt": [self.prompt], "vocabulary": self.vocabulary, "redact_terms": self.redact_terms}
        for name in (name for name, values in given.items() if HIDDEN in values):
            message = (
                f"{name}: this only stands for what an earlier job had. Submit the job with the text itself."
            )
            raise StenopoolError("invalid_option", message, name)

    def fingerprint(self, *of: object, ignoring: Sequence[str] = ()) -> str:
        """Hash the options with these values. Defaults are left out, so a new option changes no hash."""
        given = self.model_dump(mode="json", exclude_defaults=True, exclude=set(ignoring))
        return hashlib.sha256(json.dumps([*of, given], sort_keys=True).encode()).hexdigest()

    @model_validator(mode="before")
    @classmethod
    def _with_paths_read(cls, given: Any) -> Any:
        """Read the files that path objects name. A request cannot hold one, so a server reads no file."""
        if not isinstance(given, dict):
            return given
        return given | with_files_read({name: value for name, value in given.items() if _has_path(value)})

    @field_validator("output", mode="before")
    @classmethod
    def _as_object(cls, given: Any) -> Any:
        return {"prefix": given} if isinstance(given, str) else given

    @field_validator("language")
    @classmethod
    def _as_code(cls, name: str | None) -> str | None:
        return None if not name or name.lower() == "auto" else language_code(name)

    @field_validator("languages", "translate_to", mode="before")
    @classmethod
    def _as_codes(cls, given: Any) -> Any:
        return tuple(dict.fromkeys(map(language_code, _terms(given)))) if _is_text(given) else given

    @model_validator(mode="before")
    @classmethod
    def _with_script_of_language(cls, given: Any) -> Any:
        """Keep the script that a tag such as zh-TW names, since the language itself is stored as zh."""
        if not isinstance(given, dict) or given.get("chinese_script"):
            return given
        tags = (
            tag
            for name in ("language", "languages")
            if _is_text(given.get(name))
            for tag in _terms(given[name])
        )
        return (
            given | {"chinese_script": script}
            if (script := next(filter(None, map(chinese_script, tags)), None))
            else given
        )

    @field_validator("questions")
    @classmethod
    def _with_free_names(cls, questions: dict[str, Question]) -> dict[str, Question]:
        if taken := [name for name in questions if name.lower() in (*COLUMNS, "summary")]:
            raise ValueError(f"the table has a column {taken[0]} already. Give the question another name")
        return questions

    @field_validator("track", mode="before")
    @classmethod
    def _as_track(cls, given: Any) -> int | str | None:
        text = "" if given is None else str(given).strip().lower()
        if re.fullmatch(r"[0-9]{1,4}(\.0)?", text):  # A spreadsheet may write 1 as 1.0.
            return int(float(text))
        if text in ("", "all"):
            return text or None
        if isinstance(given, str) and (code := language_of_tag(text)):
            return code
        raise ValueError("it must be a number from 0, a language such as de or German, or all")

    @field_validator("grammar")
    @classmethod
    def _as_grammar(cls, text: str | None) -> str | None:
        if text and len(text) > MAX_GRAMMAR_CHARACTERS:
            line = text.count("\n", 0, MAX_GRAMMAR_CHARACTERS) + 1
            raise ValueError(f"line {line}: it passes the limit of {MAX_GRAMMAR_CHARACTERS:,} characters")
        if text and "\0" in text:
            raise ValueError("it is not UTF-8 text. Save it as that")
        text = re.sub("\r\n?", "\n", (text or "").removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}"))
        return text if text.strip() else None

    @field_validator("script")
    @classmethod
    def _as_script(cls, text: str | None) -> str | None:
        if text is None:
            return None
        text = re.sub("\r\n?", "\n", text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")).rstrip()
        if len(text) > MAX_LIST_BYTES:
            raise ValueError(f"it may have {MAX_LIST_BYTES:,} characters")
        if "\0" in text or not has_word(text):
            raise ValueError("it has no words, or is not text. Give text, SRT, WebVTT or a Word file")
        if re.fullmatch(r"(?i)(?!s3://).*\.(txt|srt|vtt|docx?|md)", text):
            raise ValueError(
                "this is a file's name, and a server reads no path. Send the text, or an s3:// address"
            )
        return text

    @model_validator(mode="before")
    @classmethod
    def _with_cues_of_script(cls, given: Any) -> Any:
        """Note that a script is a subtitle file, since the stored options hold only its hash."""
        script = given.get("script") if isinstance(given, dict) and given.get("keep_cues") is None else None
        has_cues = isinstance(script, str) and (
            is_subtitles(script) or re.fullmatch(r"(?i)s3://.*\.(srt|vtt)", script)
        )
        return given | {"keep_cues": True} if has_cues else given

    @field_validator("vocabulary", mode="before")
    @classmethod
    def _as_terms(cls, given: Any) -> Any:
        return tuple(dict.fromkeys(_terms(given))) if _is_text(given) else given

    @field_validator("metadata")
    @classmethod
    def _storable(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        size = len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode())
        if size > MAX_METADATA_BYTES:
            raise ValueError(f"it takes {size} bytes, and the limit is {MAX_METADATA_BYTES}")
        if _depth(metadata) > MAX_METADATA_DEPTH:
            raise ValueError(f"it may be nested {MAX_METADATA_DEPTH} levels deep")
        return metadata

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        decoding = self.decoding
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")
        if self.multilingual and self.language:
            raise ValueError("multilingual detects each language itself; leave out language or multilingual")
        if self.language and self.languages and self.language not in self.languages:
            raise ValueError("language must be one of languages; leave out one of the two")
        if self.single_segment and self.channels == "separate":
            raise ValueError("a segment has one channel; leave out single_segment or channels=separate")
        if self.single_segment and self.track == "all":
            raise ValueError("a segment has one track; leave out single_segment or track=all")
        if self.single_segment and self.diarizes:
            raise ValueError("a segment has one speaker; leave out single_segment or speakers")
        if self.script and (self.grammar or self.task == "translate"):
            raise ValueError(
                "a script has the words that are said; leave out script, or grammar and translation"
            )
        if self.output and self.output.redacted_audio and not self.redacts:
            raise ValueError("redacted_audio needs redact or redact_terms")
        if self.redact_style != "label" and not self.redacts:
            raise ValueError("redact_style needs redact or redact_terms")
        if self.channel_names and not self.has_channels:
            raise ValueError("channel_names needs channels=separate or track=all")
        if self.grammar and (
            steering := _SEARCH_SETTINGS & decoding.model_dump(exclude_defaults=True).keys()
        ):
            raise ValueError(f"a grammar has a search of its own; leave out grammar or {min(steering)}")
        if self.timestamps == "none" and decoding.max_initial_timestamp is not None:
            raise ValueError("max_initial_timestamp needs timestamps=word or timestamps=segment")
        if decoding.length_penalty != 1 and (decoding.beam_size == 1 or 0 not in decoding.temperatures):
            raise ValueError("length_penalty only steers beam search; allow 2 or more beams at temperature 0")
        if (decoding.beam_size or 1) > 1 and 0 not in decoding.temperatures:
            raise ValueError(
                "beam search runs at temperature 0; add 0 to temperatures or leave out beam_size"
            )
        return self


def _has_path(given: Any) -> bool:
    parts = given.values() if isinstance(given, dict) else given if isinstance(given, list) else [given]
    return any(isinstance(part, os.PathLike | bytes) for part in parts)


def _is_text(given: Any) -> bool:
    entries = given if isinstance(given, list | tuple) else [given]
    return all(isinstance(entry, str) for entry in entries)


def _terms(given: str | Sequence[str]) -> list[str]:
    return split_terms(given if isinstance(given, str) else ",".join(given) + ",", "vocabulary")


def _depth(value: JsonValue) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def overridden(options: JobOptions, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return a batch's options with a row's on top. Objects are merged, and the webhook is left out."""
    base = options.model_dump(mode="json", exclude_defaults=True, exclude={"webhook_url"})
    objects = [
        name for name in ("metadata", "decoding") if name in base and isinstance(fields.get(name), dict)
    ]
    merged = base | dict(fields) | {name: base[name] | fields[name] for name in objects}
    if "script" in fields and "keep_cues" not in fields and options.script:
        merged.pop("keep_cues", None)
    if "questions" in fields:
        merged["questions"] = options.questions | parse_options({"questions": fields["questions"]}).questions
    if "redact" in fields:  # A row can add to its batch's redaction, and never takes from it.
        merged["redact"] = [*options.redact, *parse_options({"redact": fields["redact"]}).redact]
    if "redact_terms" in fields:
        own_terms = parse_options({"redact_terms": fields["redact_terms"]}).redact_terms
        merged["redact_terms"] = [*options.redact_terms, *own_terms]
    if "output" in base and isinstance(own := fields.get("output"), str | dict):
        merged["output"] = base["output"] | ({"prefix": own} if isinstance(own, str) else own)
    return merged


def parse_options(fields: Mapping[str, Any]) -> JobOptions:
    return parsed(JobOptions, fields)
