"""This module cleans the short phrases that users list, and reads the files that hold them."""

import os
import unicodedata
from pathlib import Path

from stenopool.errors import StenopoolError, printable

MAX_PHRASES = 50_000
MAX_PHRASE_CHARACTERS = 200
MAX_LIST_BYTES = 4 * 2**20

_INVISIBLE = str.maketrans("", "", "\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{SOFT HYPHEN}")


def one_line(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    return printable(" ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()))


def clean_phrase(text: str) -> str:
    if len(phrase := one_line(text)) > MAX_PHRASE_CHARACTERS:
        raise ValueError(f"a phrase may have {MAX_PHRASE_CHARACTERS} characters")
    if "\N{REPLACEMENT CHARACTER}" in phrase:
        raise ValueError("it is not UTF-8 text. In a spreadsheet, save as CSV UTF-8")
    return phrase


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def check_list_size(count: int, characters: int) -> None:
    if count > MAX_PHRASES or characters > MAX_LIST_BYTES:
        raise ValueError(f"it may have {MAX_PHRASES:,} entries and {MAX_LIST_BYTES // 2**20} MiB")


def read_list(path: str | os.PathLike[str], param: str) -> str:
    """Return the text of a file on this machine. Only a client or the command may call this."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_LIST_BYTES + 1)  # One more than the limit, so that too much is noticed.
    except OSError as error:
        message = f"{param}: the file {path} cannot be read: {error.strerror}."
        raise StenopoolError("invalid_option", message, param) from None
