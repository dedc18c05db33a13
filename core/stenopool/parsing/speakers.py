"""This module reads the options for speakers: their number, their names and the samples of their voices."""

import base64
import re
from collections.abc import Mapping
from typing import Any

from stenopool.errors import printable
from stenopool.parsing.references import is_reference

MAX_SPEAKERS, MAX_KNOWN_SPEAKERS, MAX_CHANNELS = 100, 32, 16
MAX_NAME_CHARACTERS = 64
MAX_SAMPLE_BYTES = 10**7  # The limit on all of a request's voice samples together.
MAX_SAMPLE_CHARACTERS = MAX_SAMPLE_BYTES * 4 // 3 + 4096  # The same limit, as base64 data URLs.

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
# A separator counts only before `NAME=VALUE`, since a data URL has a comma and base64 may end in `=`.
_NEXT_PAIR = re.compile(r"[,;\n](?=[^=,;\n]{1,200}=\s*[^=,;\s])")


def speaker_count(given: Any) -> int | str | None:
    """Return `auto`, a number, or a range such as `2-5`."""
    text = "" if given is None else str(given).strip().lower()
    if text in ("", "false", "true", "auto"):
        return "auto" if text in ("true", "auto") else None
    if found := re.fullmatch(r"([0-9]{1,4})(?:\.0|\s*(?:[-–—]|to|\.\.)\s*([0-9]{1,4}))?", text):
        fewest, most = int(found[1]), int(found[2] or found[1])
        if 1 <= fewest <= most <= MAX_SPEAKERS:
            return fewest if fewest == most else f"{fewest}-{most}"
    raise ValueError(f"it must be auto, a number from 1 to {MAX_SPEAKERS}, or a range such as 2-5")


def speaker_name(given: Any) -> str:
    """Return the name on one line, so that it can stand in a subtitle or a cell."""
    if not isinstance(given, str):
        raise ValueError("a name must be text")
    name = printable(" ".join(given.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").split()))
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise ValueError(f"a name must have 1 to {MAX_NAME_CHARACTERS} characters")
    return name


def channel_names(given: Any) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [name.strip('" \t\r') for name in re.split("[,;\n]", given.strip().strip("[],; "))]
        given = given if any(given) else []
    if not isinstance(given, list | tuple) or len(given) > MAX_CHANNELS:
        raise ValueError(f"it must be a name for each of up to {MAX_CHANNELS} channels, as in agent,caller")
    return tuple(map(speaker_name, given))


def named_samples(text: str) -> list[tuple[str, str]]:
    """Split text such as `Ada=ada.wav, Ben=ben.wav`."""
    parts = filter(None, (part.strip(" \t\r\n,;") for part in _NEXT_PAIR.split(text)))
    return [(name, sample.strip()) for name, _, sample in (part.partition("=") for part in parts)]


def known_speakers(given: Any) -> dict[str, str]:
    """Return each name's sample as a data URL, an S3 address, or the hash of one that the ledger has."""
    if isinstance(given, str):
        given = named_samples(given)
    pairs = list(given.items()) if isinstance(given, Mapping) else given
    if not isinstance(pairs, list) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError("it must be an object that gives each name its sample")
    if len(pairs) > MAX_KNOWN_SPEAKERS:
        raise ValueError(f"it may have {MAX_KNOWN_SPEAKERS} names")
    samples = {speaker_name(name): voice_sample(speaker_name(name), sample) for name, sample in pairs}
    if len(samples) < len(pairs):
        raise ValueError("a name comes twice. Give each one sample")
    if sum(map(len, samples.values())) > MAX_SAMPLE_CHARACTERS:
        raise ValueError(f"the samples may have {MAX_SAMPLE_BYTES:,} bytes in all. 10 s of each is enough")
    return samples


def as_data_url(audio: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(audio).decode()}"


def inline_audio(sample: str) -> bytes | None:
    """Return the bytes of a data URL, or None for any other sample."""
    found = _DATA_URL.match(sample)
    return base64.b64decode("".join(sample[found.end() :].split()), validate=True) if found else None


def voice_sample(name: str, given: Any) -> str:
    sample = given.strip() if isinstance(given, str) else ""
    if re.fullmatch("(?i:s3)://[^/]+/.*[^/]", sample) or is_reference(sample):
        return sample[:2].lower() + sample[2:]
    try:
        if inline_audio(sample):
            return sample
    except ValueError:
        raise ValueError(f"the sample of {name} is not valid base64") from None
    raise ValueError(f"the sample of {name} must be a file, s3://bucket/key or a data URL in base64")
