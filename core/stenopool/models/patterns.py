"""This module compiles users' regular expressions with RE2, whose time is linear in the text."""

from functools import lru_cache
from typing import Any

import re2


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> Any:
    """Return the compiled pattern, or raise ValueError with the cause."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"{cause}. The syntax is RE2's, with no lookaround and no backreferences") from None
