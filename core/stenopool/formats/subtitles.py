"""This module writes cues as SRT and as WebVTT."""

import html
import re

from stenopool.formats.cues import Cue, Layout, cues
from stenopool.transcript import Transcript

# SRT has no escapes. An invisible word joiner keeps players from reading a tag or a timing line.
_SRT_MARKUP = re.compile(r"(?<=<)(?=[/\w])|(?<=\{)(?=\\)|(?<=--)(?=>)")


def srt(transcript: Transcript, layout: Layout) -> str:
    found = cues(transcript, layout)
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n" + _srt_text(cue, before) + "\n\n"
        for number, (before, cue) in enumerate(zip([None, *found], found, strict=False), start=1)
    )


def vtt(transcript: Transcript, layout: Layout) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{_voice(cue)}" + html.escape("\n".join(cue.lines), quote=False) + "\n\n"
        for cue in cues(transcript, layout)
    )


def _srt_text(cue: Cue, before: Cue | None) -> str:
    """Return the cue's text after its label, since SRT has no other way to say who speaks."""
    goes_on = cue.speaker and before and before.speaker == cue.speaker
    return _SRT_MARKUP.sub("\N{WORD JOINER}", ("" if goes_on else cue.label) + "\n".join(cue.lines))


def _voice(cue: Cue) -> str:
    if cue.speaker:
        # Two hyphens before the bracket would be taken for a cue's timing.
        return f"<v {html.escape(cue.speaker, quote=False)}>".replace("-->", "-&#45;>")
    return "" if cue.channel is None else f"<v Channel {cue.channel}>"


def _timing(cue: Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (cue.start, cue.end)
    )
