"""This module makes and checks ids. They sort by age, so an id is also the cursor of a list."""

import re
import secrets
import time
from typing import Literal

from stenopool.errors import NotFound

Noun = Literal["job", "batch", "msg", "key", "speaker", "watch"]


def new_id(noun: Noun) -> str:
    return f"{noun}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


def id_pattern(noun: Noun) -> str:
    return f"^{noun}_[0-9a-f]{{30}}$"


def not_found(noun: Noun, given: str) -> NotFound:
    name = "webhook" if noun == "msg" else noun
    return NotFound(f"{name}_not_found", f"There is no {name} {given[:100]}.")


def check_id(noun: Noun, given: str) -> str:
    """Return the id if it has the right form, so that no stray character reaches the database."""
    if not re.fullmatch(id_pattern(noun), given):
        raise not_found(noun, given)
    return given


def age_seconds(any_id: str) -> float:
    return time.time() - int(any_id.partition("_")[2][:14], 16) / 1e6
