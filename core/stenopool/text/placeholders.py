"""This module puts placeholders such as [NAME] in the place of redacted words."""

import re
from collections.abc import Sequence

from stenopool.parsing.redaction import KINDS
from stenopool.pipeline.redactions import WITHHELD
from stenopool.pipeline.results import TimedWord

PLACEHOLDER = re.compile(rf"\[(?:REDACTED|{'|'.join((*KINDS, WITHHELD)).upper()})(?: \d+)?\]")
_OPENING = re.compile(r"""\s*["“„‘«¿¡「『]*""")
_CLOSING = re.compile(r"""(?:['’]s)?[.,;:!?…"”’»」』。、，；：！？]{0,4}$""")


def placeholder(kind: str, number: int | None = None) -> str:
    name = "REDACTED" if kind in ("term", "edit") else kind.upper()
    return f"[{name} {number}]" if number else f"[{name}]"


def in_place_of(run: Sequence[TimedWord], label: str) -> TimedWord:
    """Return a placeholder with the run's times, and with the punctuation around it."""
    opening, closing = _OPENING.match(run[0].text), _CLOSING.search(run[-1].text)
    assert opening and closing
    probability = min(word.probability for word in run)
    return TimedWord(opening[0] + label + closing[0], [], run[0].start, run[-1].end, probability)
