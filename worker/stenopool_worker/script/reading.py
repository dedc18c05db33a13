"""This module reads a script's words, with their lines, paragraphs or cues, and speakers."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from stenopool.errors import printable
from stenopool.parsing.subtitles import is_subtitles, read_cues
from stenopool.text.timing import WORD

_LABEL = re.compile(r"((?:[^\W_][\w.'’-]* ?){1,4}(?:\([^)]{1,20}\))?)(?::(?:\s+|$)|：)")
_TIME = re.compile(r"^[\[(]?\d\d?:\d\d:\d\d(?:[.,]\d+)?[\])]?\s+")
_LONGEST_LABEL = 64


class ScriptWord(NamedTuple):
    text: str  # It keeps its punctuation, and the space or the cue's line break before it.
    line: int
    block: int  # The number of its paragraph or cue. No segment holds words of two.
    speaker: str | None


class _Line(NamedTuple):
    number: int
    text: str
    begins_block: bool
    voice: str | None = None


def read_script(text: str, *, keep_cues: bool) -> list[ScriptWord]:
    lines = list(_cue_lines(text, keep_cues) if is_subtitles(text) else _text_lines(text))
    labels, words, block, speaker = _labels(lines), list[ScriptWord](), 0, None
    for line in lines:
        label = found if (found := _LABEL.match(line.text)) and found[1].strip() in labels else None
        before, speaker = speaker, label[1].strip() if label else line.voice or speaker
        block += line.begins_block or (speaker != before and not keep_cues)
        space = "\n" if keep_cues and words and words[-1].block == block else " "
        for own in WORD.findall(space + line.text[label.end() if label else 0 :]):
            is_mark = not any(map(str.isalnum, own))
            # A mark that stands alone belongs to the word before it or, at a line's start, to the next.
            if (
                words
                and words[-1].line == line.number
                and (is_mark or not any(map(str.isalnum, words[-1].text)))
            ):
                words[-1] = words[-1]._replace(text=words[-1].text + own)
            else:
                words.append(ScriptWord(own, line.number, block, speaker))
    return words


def _cue_lines(text: str, keep_cues: bool) -> Iterator[_Line]:
    for cue in read_cues(text):
        voice = cue.voice and printable(cue.voice[:_LONGEST_LABEL])
        for number, line in enumerate(cue.lines):
            yield _Line(cue.line_number + number, printable(line), keep_cues and not number, voice)


def _text_lines(text: str) -> Iterator[_Line]:
    """Yield the lines without a time at their start. A paragraph begins after an empty line."""
    lines = [printable(" ".join(line.split())) for line in text.split("\n")]
    for number, (before, line) in enumerate(zip(["", *lines], lines, strict=False), start=1):
        if line:
            yield _Line(number, _TIME.sub("", line), not before)


def _labels(lines: list[_Line]) -> set[str]:
    """Words before a colon are a speaker's label if they recur, or if the text is a dialogue."""
    found = Counter(label[1].strip() for line in lines if (label := _LABEL.match(line.text)))
    found = Counter({name: count for name, count in found.items() if len(name) <= _LONGEST_LABEL})
    names = {name for name in found if not any(word[0].islower() for word in name.split()[1:][-1:])}
    total = sum(found[name] for name in names)
    is_dialogue = total > 1 and (bool(_LABEL.match(lines[0].text)) or 2 * total >= len(lines))
    return {name for name in names if is_dialogue or (found[name] > 2 and not name.islower())}
