"""This module puts placeholders such as [NAME] in the place of redacted words."""

import re
from collections.abc import Sequence
from itertools import groupby

from stenopool.parsing.redaction import KINDS
from stenopool.pipeline.results import TimedWord

PLACEHOLDER = re.compile(rf"\[(?:REDACTED|{'|'.join(KINDS).upper()})\]")
_OPENING = re.compile(r"""\s*["“„‘«¿¡「『]*""")
_CLOSING = re.compile(r"""(?:['’]s)?[.,;:!?…"”’»」』。、，；：！？]{0,4}$""")


def placeholder(kind: str) -> str:
    return "[REDACTED]" if kind in ("term", "edit") else f"[{kind.upper()}]"


def with_placeholders(words: Sequence[TimedWord], kinds: Sequence[str | None]) -> list[TimedWord]:
    """Replace each run of words of one kind by a placeholder with the run's times. None keeps a word."""
    result = []
    for kind, group in groupby(zip(words, kinds, strict=True), key=lambda pair: pair[1]):
        run = [word for word, _ in group]
        if kind is None:
            result += run
            continue
        opening, closing = _OPENING.match(run[0].text), _CLOSING.search(run[-1].text)
        assert opening and closing
        text, probability = opening[0] + placeholder(kind) + closing[0], min(w.probability for w in run)
        result.append(TimedWord(text, [], run[0].start, run[-1].end, probability))
    return result
