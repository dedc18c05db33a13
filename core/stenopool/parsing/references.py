"""This module names the values that the ledger keeps apart from the options, being large or private."""

import hashlib
import re

PREFIX = "sha256:"


def reference_to(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()[:32]


def is_reference(text: str) -> bool:
    return bool(re.fullmatch(f"{PREFIX}[0-9a-f]{{32}}", text))
