"""This module defines how much of a redacted job's audio is silenced, and what the ledger keeps of that."""

import re
from dataclasses import dataclass

# A model's word times are a little off, so the silence is wider by this much on either side.
MARGIN_SECONDS = 0.25
# Sound in a pause beside a secret may be a part of it that the model gave no time. A number that is written
# as one word, such as 798-31-5928, may have the times of its first digits only.
REACH_SECONDS, REACH_BESIDE_CODE_SECONDS = 0.75, 10.0
PLAIN_WORD = re.compile(r"\W*[^\W\d_]{2,}(?:['’]\w+)?\W*")
# A translation's words do not lie on the speech that they render, so its segments are silenced whole.
TRANSLATION_MARGIN_SECONDS = 1.0
WITHHELD = (
    "withheld"  # This is the kind of a span, and the code of a warning, for speech that was not searched.
)
# Where a job has one of these warnings, its text may differ from what was said, so a search proves nothing.
UNRELIABLE_TEXT = {"repetition", "token_limit", "other_language"}
# These warnings mark speech that could not be searched or placed. It may hold a secret, so it is silenced.
UNCHECKED_SPEECH = UNRELIABLE_TEXT | {
    "speech_without_words",
    "unsupported_language",
    "grammar_mismatch",
    "alignment_failed",
}
EVERY_CHANNEL = -1


@dataclass(frozen=True, order=True)
class RedactedSpan:
    """A span has the times of the words that were removed, and the wider ones of the silence.

    Every channel is silent within the margin, since a voice leaks into the others. The rest of the silence
    is only on the span's own channel, if it has one.
    """

    start: float
    end: float
    kind: str
    silent_start: float
    silent_end: float
    channel: int = EVERY_CHANNEL


@dataclass(frozen=True)
class RedactedAudio:
    """This is a stored copy of a recording in 16-bit PCM, in which the redacted spans are silent."""

    version: str  # Versions sort in the order in which their copies were made.
    channels: int
    size: int  # The size in bytes.
    spans: int  # The number of spans that are silenced. If the job has more, the copy is outdated.
