"""This module defines what a language model makes of a transcript. Each part names its revision."""

from dataclasses import dataclass, field

from pydantic import JsonValue

MISSING = "insights_missing"  # The code of the warning for a part that could not be made.


@dataclass(frozen=True)
class Summary:
    text: str
    segments: list[int]  # The ids of the segments that it rests on.
    revision: int


@dataclass(frozen=True)
class Chapter:
    title: str
    start: float
    end: float
    segments: list[int]
    revision: int


@dataclass(frozen=True)
class Answer:
    value: JsonValue  # None means that the recording does not say.
    segments: list[int]
    revision: int
    question: dict[
        str, JsonValue
    ]  # The JSON Schema that the value follows, with the question as its description.


@dataclass(frozen=True)
class Insights:
    revision: int  # The oldest revision that a part was made from.
    summary: Summary | None = None
    chapters: list[Chapter] = field(default_factory=list)
    answers: dict[str, Answer] = field(default_factory=dict)


@dataclass(frozen=True)
class TranslatedSentence:
    text: str
    segments: list[int]
    source_digest: str  # A hash of the sentence that was translated, which shows whether that has changed.


@dataclass(frozen=True)
class Translation:
    sentences: list[TranslatedSentence]
    revision: int


@dataclass(frozen=True)
class Chapters:
    chapters: list[Chapter]
    revision: int


Part = Summary | Chapters | Answer | Translation
# A part is stored under its kind: `summary`, `chapters`, `answer:NAME` or `translation:LANGUAGE`.
Parts = dict[str, Part]


def assembled(parts: Parts) -> tuple[Insights | None, dict[str, Translation]]:
    """Return the parts as a transcript shows them."""
    named = [(kind.partition(":")[2], part) for kind, part in parts.items()]
    translations = {name: part for name, part in named if isinstance(part, Translation)}
    if not (others := [part for part in parts.values() if not isinstance(part, Translation)]):
        return None, translations
    summary = next((part for part in others if isinstance(part, Summary)), None)
    chapters = next((part.chapters for part in others if isinstance(part, Chapters)), [])
    answers = {name: part for name, part in named if isinstance(part, Answer)}
    return Insights(min(part.revision for part in others), summary, chapters, answers), translations


def parts_of(insights: Insights | None, translations: dict[str, Translation]) -> Parts:
    parts: Parts = {f"translation:{language}": own for language, own in translations.items()}
    if insights:
        parts |= {"summary": insights.summary} if insights.summary else {}
        parts |= {"chapters": Chapters(own, own[0].revision)} if (own := insights.chapters) else {}
        parts |= {f"answer:{name}": answer for name, answer in insights.answers.items()}
    return parts
