"""This module edits a transcript that is in memory, such as one that was saved, with no server."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from stenopool.conversation import talk_of
from stenopool.editing.draft import Draft
from stenopool.editing.erasure import Erasure, Target
from stenopool.editing.text import occurrences
from stenopool.editing.timeline import Refused
from stenopool.edits import Edit, EditRequest, Redact
from stenopool.parsing.fields import parsed
from stenopool.segments import Redaction, Segment, joined_text, label_of
from stenopool.text.speaker_names import SpeakerNames
from stenopool.transcript import Transcript

_NEAR_SECONDS = 15


@dataclass(frozen=True)
class _InMemory:
    by_id: dict[int, Segment]
    number: int
    single_segment: bool = False

    def segments(self, ids: Collection[int] | None = None) -> list[Segment]:
        return [segment for segment in self.by_id.values() if ids is None or segment.id in ids]

    def ids_around(self, start: float, end: float) -> set[int]:
        return set(self.by_id)

    def last_id(self) -> int:
        return max(self.by_id, default=0)

    def speaker_names(self) -> SpeakerNames:
        return SpeakerNames()

    def speaker_labels(self) -> set[str]:
        return set(filter(None, map(label_of, self.by_id.values())))

    def earlier(self, number: int) -> tuple[Self, set[int]]:
        raise Refused("A saved transcript has no earlier revisions. Only a server keeps them.")


def edit_transcript(transcript: Transcript, edits: Iterable[Edit | Mapping[str, Any]]) -> Transcript:
    """Return the transcript with all the edits applied, as its next revision."""
    given = parsed(EditRequest, {"revision": transcript.revision, "edits": list(edits)}, "invalid_edit")
    base = _InMemory({segment.id: segment for segment in transcript.segments}, transcript.revision)
    draft = Draft(
        base, transcript.duration, timed=not base.by_id or any(s.words for s in transcript.segments)
    )
    draft.apply(given.edits)
    every = base.by_id | {segment.id: segment for segment in draft.changed_segments}
    segments = sorted(
        (draft.speaker_names.named(s) for s in every.values() if s.text), key=lambda s: (s.start, s.id)
    )
    redactions = list(transcript.redactions)
    for target in [target for edit in draft.redactions for target in _targets(edit, segments)]:
        first, last = target.places[0][0] - _NEAR_SECONDS, target.places[-1][1] + _NEAR_SECONDS
        near = {n: s for n, s in enumerate(segments) if s.start <= last and first <= s.end}
        erasure = Erasure(target, near.values(), [])
        for number, segment in near.items():
            segments[number] = erasure.applied_to(segment)
        redactions += [Redaction(span.kind, span.start, span.end) for span in erasure.spans(translated=False)]
    speakers = (talk := talk_of(segments)).speakers(draft.speaker_names.renamed_speakers(transcript.speakers))
    measures: dict[str, Any] = talk.silence_and_overlap(speakers, 0, transcript.duration)
    changes = {"text": joined_text(segments), "segments": segments, "speakers": speakers, **measures}
    if redactions != transcript.redactions:  # They may repeat the erased words.
        changes |= {"insights": None, "translations": {}}
    ordered = sorted(set(redactions), key=lambda redaction: (redaction.start, redaction.end))
    return replace(transcript, revision=transcript.revision + 1, redactions=ordered, **changes)


def _targets(edit: Redact, segments: list[Segment]) -> list[Target]:
    if edit.find:
        return [Target(words) for _, words in occurrences(segments, edit.find)]
    return [Target.between(*edit.times, segments)]
