"""This module has Piper's voices speak short calls, with the kinds of secret that the real ones lack."""

import json
import random
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from rig import media
from stenopool.pipeline.window import SAMPLE_RATE

_VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
)
_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_FIRST = ["Priya", "Tomasz", "Grace", "Mohammed", "Chloe", "Kenji", "Oliver", "Amara", "Sofia", "Declan"]
_LAST = ["Novak", "Okafor", "Lindqvist", "Baker", "Tanaka", "Moreno", "Whitfield", "Haddad", "Murphy", "Chen"]
_STREETS = ["Maple Avenue", "Kingfisher Road", "Cedar Drive", "West Lake Boulevard", "Orchard Lane"]
_TOWNS = ["Dayton, Ohio", "Salem, Oregon", "Austin, Texas", "Boulder, Colorado", "Tampa, Florida"]
_DOMAINS = ["gmail", "example", "outlook", "riverside"]

# A secret has its written value, and the parts in which it is spoken.
_Secret = tuple[str, list[str]]


def _number(choice: random.Random, *lengths: int) -> _Secret:
    groups = ["".join(choice.choices("0123456789", k=length)) for length in lengths]
    zero, doubles = choice.choice(["zero", "oh"]), choice.random() < 0.5
    spoken = [" ".join(_DIGITS[int(digit)] for digit in group).replace("zero", zero) for group in groups]
    if doubles:
        spoken = [
            re.sub(r"\b(\w+) \1\b", r"double \1", re.sub(r"\b(\w+) \1 \1\b", r"triple \1", s)) for s in spoken
        ]
    return " ".join(groups), spoken


def _email(choice: random.Random) -> _Secret:
    first, last, domain = choice.choice(_FIRST), choice.choice(_LAST), choice.choice(_DOMAINS)
    return f"{first}.{last}@{domain}.com", [f"{first} dot {last} at {domain} dot com"]


def _address(choice: random.Random) -> _Secret:
    (house, (said_house,)), (code, (said_code,)) = _number(choice, 3), _number(choice, 5)
    street, town = choice.choice(_STREETS), choice.choice(_TOWNS)
    return f"{house} {street} {town} {code}", [f"{said_house} {street}", town, said_code]


def _name(choice: random.Random) -> _Secret:
    name = f"{choice.choice(_FIRST)} {choice.choice(_LAST)}"
    return name, [name]


def _spelled(choice: random.Random) -> _Secret:
    letters = (last := choice.choice(_LAST)).upper()
    return f"{last} {' '.join(letters)}", [f"{last}, spelled {', '.join(letters)}"]


# Each has its kind, the agent's question, the words before the answer, and what makes the answer.
_CASES: list[tuple[str, str, str, Callable[[random.Random], _Secret]]] = [
    ("card", "May I have the card number?", "Sure, it is", lambda c: _number(c, 4, 4, 4, 4)),
    ("card", "Go ahead when you are ready.", "", lambda c: _number(c, 4, 4, 4, 4)),
    ("card", "And the security code on the back?", "That is", lambda c: _number(c, 3)),
    ("account", "What is your account number?", "", lambda c: _number(c, 3, 3, 2)),
    ("phone", "Where can we reach you?", "Try", lambda c: _number(c, 3, 3, 4)),
    ("number", "I need your social security number.", "It is", lambda c: _number(c, 3, 2, 4)),
    ("email", "Where shall I send the receipt?", "Please use", _email),
    ("email", "What is your email address?", "It is", _email),
    ("address", "Where should we deliver it?", "We are at", _address),
    ("name", "Who made the booking?", "That would be my colleague", _name),
    ("name", "Could you spell your last name?", "It is", _spelled),
]


def synthetic_calls(folder: Path, seed: int, rounds: int) -> list[Path]:
    """Write mono calls, each beside a list of its secrets as the real calls have."""
    choice, files = random.Random(seed), []
    for number, (kind, question, opening, make) in enumerate(_CASES * rounds):
        agent, caller = choice.sample(_VOICES, 2)
        (value, parts), call = make(choice), _spoken(agent, question) + media.silence(0.6)
        start, interjects = call.seconds, choice.random() < 0.5
        for position, part in enumerate(parts):
            if position:
                call += (
                    _spoken(agent, choice.choice(["Okay.", "Yes.", "Right."]))
                    if interjects
                    else media.silence(0.2)
                )
            call += _spoken(caller, f"{'' if position else opening} {part}.") + media.silence(0.3)
        secret = {"type": kind, "value": value, "start": start, "end": call.seconds}
        call += media.silence(0.8) + _spoken(
            agent, "Thank you. Is there anything else that I can do for you?"
        )
        files.append(media.write(folder / f"synthetic-{number}.flac", call))
        files[-1].with_suffix(".pii.json").write_text(json.dumps([secret]))
    return files


@cache
def _voice(name: str) -> PiperVoice:
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json")))


@cache
def _spoken(name: str, text: str) -> media.Speech:
    voice, style = _voice(name), SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1, volume=0.7)
    audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text.strip(), style)])
    length = round(len(audio) * SAMPLE_RATE / voice.config.sample_rate)
    resampled = np.fft.irfft(np.fft.rfft(audio)[: length // 2 + 1], length) * length / len(audio)
    return media.Speech(resampled.astype(np.float32), text)
