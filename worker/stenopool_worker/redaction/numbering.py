"""This module numbers a recording's secrets, so that one person or one number has one label throughout."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from stenopool.text.similarity import letters

_Parts = frozenset[str]


def number_secrets(secrets: Sequence[tuple[str, str]]) -> list[int]:
    """Return a number for each secret, which is given as its kind and its text, in the order of speaking.

    A part of a longer secret has that one's number: a first name alone, or digits that are read back. If it
    fits several, it takes the one that was mentioned last.
    """
    mentions = [(kind, _parts(kind, text)) for kind, text in secrets]
    distinct: defaultdict[str, dict[_Parts, None]] = defaultdict(dict)
    for kind, parts in mentions:
        distinct[kind][parts] = None
    wholes = {
        kind: [one for one in own if not any(other != one and _is_in(kind, one, other) for other in own)]
        for kind, own in distinct.items()
    }
    numbers: defaultdict[str, dict[_Parts, int]] = defaultdict(dict)
    last_mention: dict[_Parts, int] = {}
    found = []
    for place, (kind, parts) in enumerate(mentions):
        fitting = (whole for whole in wholes[kind] if _is_in(kind, parts, whole))
        whole = max(fitting, key=lambda candidate: last_mention.get(candidate, -1))
        last_mention[whole] = place
        found.append(numbers[kind].setdefault(whole, len(numbers[kind]) + 1))
    return found


def _parts(kind: str, text: str) -> _Parts:
    """Return a name's words, with spelled letters joined, or any other secret's letters and digits as one."""
    if kind != "name":
        return frozenset([letters(text)])
    words = re.findall(r"\w+", re.sub(r"['’]s\b", "", text).casefold())
    runs = ((is_spelled, list(run)) for is_spelled, run in groupby(words, lambda word: len(word) == 1))
    return frozenset(part for is_spelled, run in runs for part in (["".join(run)] if is_spelled else run))


def _is_in(kind: str, parts: _Parts, whole: _Parts) -> bool:
    return parts <= whole if kind in ("name", "term") else min(parts) in min(whole)
