"""This module has Piper's voices speak short calls, with the kinds of secret that the real ones lack."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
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
_PASSWORD_WORDS = ["purple", "harbour", "tiger", "lantern", "copper", "meadow"]
_DAYS = {3: "third", 9: "ninth", 12: "twelfth", 20: "twentieth"}
_DOMAINS = ["gmail", "example", "outlook", "riverside"]

_CLOSING = "Thank you. Is there anything else that I can do for you?"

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


def _passport(choice: random.Random) -> _Secret:
    letter, (digits, spoken) = choice.choice("KLMPX"), _number(choice, 3, 4)
    return f"{letter} {digits}", [f"{letter}, {spoken[0]}", spoken[1]]


def _password(choice: random.Random) -> _Secret:
    words, (digits, (spoken,)) = " ".join(choice.sample(_PASSWORD_WORDS, 2)), _number(choice, 2)
    return f"{words} {digits}", [f"{words} {spoken}"]


def _birth_date(choice: random.Random) -> _Secret:
    (day, ordinal), month = choice.choice([*_DAYS.items()]), choice.choice(["March", "July", "October"])
    year = choice.randrange(1951, 1999)
    return f"{day} {ordinal} {month} {year}", [f"the {ordinal} of {month}, {year}"]


def _with_asides(choice: random.Random) -> _Secret:
    value, (first, second, third, last) = _number(choice, 4, 4, 4, 4)
    return value, [
        f"{first}. Hold on, this print is very small",
        second,
        f"Let me turn a lamp on. {third}",
        last,
    ]


# Each has its kind, the agent's question, the words before the answer, and what makes the answer.
_CASES: list[tuple[str, str, str, Callable[[random.Random], _Secret]]] = [
    ("card", "May I have the card number?", "Sure, it is", lambda c: _number(c, 4, 4, 4, 4)),
    ("card", "Go ahead when you are ready.", "", lambda c: _number(c, 4, 4, 4, 4)),
    ("card", "And the security code on the back?", "That is", lambda c: _number(c, 3)),
    ("account", "What is your account number?", "", lambda c: _number(c, 3, 3, 2)),
    ("phone", "Where can we reach you?", "Try", lambda c: _number(c, 3, 3, 4)),
    ("card", "Go ahead and read it out.", "", _with_asides),
    ("id", "Do you have a document with you?", "My passport is", _passport),
    ("password", "How do you sign in?", "The password is", _password),
    ("birth_date", "How old are you?", "I was born on", _birth_date),
    ("id", "I need your social security number.", "It is", lambda c: _number(c, 3, 2, 4)),
    ("email", "Where shall I send the receipt?", "Please use", _email),
    ("email", "What is your email address?", "It is", _email),
    ("address", "Where should we deliver it?", "We are at", _address),
    ("name", "Who made the booking?", "That would be my colleague", _name),
    ("name", "Could you spell your last name?", "It is", _spelled),
]


@dataclass(frozen=True)
class _Language:
    digits: str
    email: str
    questions: tuple[str, str, str]  # They ask for a card, a telephone number and an e-mail address.
    closing: str


OTHER_LANGUAGES = {
    "es": _Language(
        "cero uno dos tres cuatro cinco seis siete ocho nueve",
        "{} punto {} arroba {} punto com",
        ("¿Me dice el número de su tarjeta?", "¿Dónde podemos llamarle?", "¿Adónde le envío el recibo?"),
        "Muchas gracias. ¿Hay algo más que pueda hacer por usted esta mañana?",
    ),
    "de": _Language(
        "null eins zwei drei vier fünf sechs sieben acht neun",
        "{} Punkt {} ät {} Punkt com",
        (
            "Wie lautet Ihre Kartennummer?",
            "Wie können wir Sie erreichen?",
            "Wohin soll ich die Rechnung schicken?",
        ),
        "Vielen Dank. Kann ich sonst noch etwas für Sie tun?",
    ),
    "fr": _Language(
        "zéro un deux trois quatre cinq six sept huit neuf",
        "{} point {} arobase {} point com",
        (
            "Quel est le numéro de votre carte ?",
            "Comment pouvons-nous vous joindre ?",
            "Où dois-je envoyer le reçu ?",
        ),
        "Merci beaucoup. Est-ce que je peux faire autre chose pour vous ?",
    ),
}


def synthetic_calls(folder: Path, seed: int, rounds: int) -> list[Path]:
    """Write mono calls in English, each beside a list of its secrets as the real calls have."""
    choice, files = random.Random(seed), []
    for number, (kind, question, opening, make) in enumerate(_CASES * rounds):
        agent, caller = choice.sample(_VOICES, 2)
        (value, parts), interjects = make(choice), choice.random() < 0.5
        answer = _spoken(caller, f"{opening} {parts[0]}.")
        for part in parts[1:]:
            pause = (
                _spoken(agent, choice.choice(["Okay.", "Yes.", "Right."]))
                if interjects
                else media.silence(0.2)
            )
            answer += media.silence(0.3) + pause + _spoken(caller, f"{part}.")
        turns = _spoken(agent, question), answer, _spoken(agent, _CLOSING)
        files.append(_write_call(folder / f"synthetic-{number}.flac", kind, value, *turns))
    return files


def calls_in(code: str, folder: Path, seed: int, rounds: int) -> list[Path]:
    """Have eSpeak give a card, a telephone number or an e-mail address in one of OTHER_LANGUAGES."""
    choice, language, files = random.Random(seed), OTHER_LANGUAGES[code], []
    kinds = list(zip(("card", "phone", "email"), language.questions, strict=True))
    for number, (kind, question) in enumerate(kinds * rounds):
        if kind == "email":
            names = [choice.choice(words) for words in (_FIRST, _LAST, _DOMAINS)]
            value, said = " ".join(names), language.email.format(*names)
        else:
            value, _ = _number(choice, *((4, 4, 4, 4) if kind == "card" else (3, 3, 3)))
            groups = ([language.digits.split()[int(digit)] for digit in group] for group in value.split())
            said = ", ".join(map(" ".join, groups))
            value += f" {said}"
        turns = (media.spoken(text, 135, code) for text in (question, f"{said}.", language.closing))
        files.append(_write_call(folder / f"{code}-{number}.flac", kind, value, *turns))
    return files


def _write_call(file: Path, kind: str, value: str, *turns: media.Speech) -> Path:
    question, answer, closing = turns
    start = (question := question + media.silence(0.6)).seconds
    secret = {"type": kind, "value": value, "start": start, "end": start + answer.seconds}
    file.with_suffix(".pii.json").write_text(json.dumps([secret]))
    return Path(media.write(file, question + answer + media.silence(1.1) + closing))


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
