"""Ids sort by age, so an id is also the cursor of a list."""

import secrets
import time
from typing import Literal

Noun = Literal["job", "batch", "msg", "key"]


def new_id(noun: Noun) -> str:
    return f"{noun}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


def id_pattern(noun: Noun) -> str:
    return f"^{noun}_[0-9a-f]{{30}}$"


def age_seconds(any_id: str) -> float:
    return time.time() - int(any_id.partition("_")[2][:14], 16) / 1e6
