"""This module makes hash references to large or private values, which are stored apart from the options."""

import hashlib
import re

PREFIX = "sha256:"


def reference_to(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()[:32]


def is_reference(text: str) -> bool:
    return bool(re.fullmatch(f"{PREFIX}[0-9a-f]{{32}}", text))
