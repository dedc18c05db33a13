"""This module reads the lists of short phrases that users give: terms to redact, and vocabularies."""

import json
import re
import unicodedata
from contextlib import suppress

from stenopool.errors import StenopoolError, printable
from stenopool.parsing.typed_input import MAX_LIST_BYTES

MAX_PHRASES = 50_000
MAX_PHRASE_CHARACTERS = 200
NOT_UTF8 = "it is not UTF-8 text. In a spreadsheet, save as CSV UTF-8"

_INVISIBLE = str.maketrans("", "", "\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{SOFT HYPHEN}")
_TERM = re.compile(r' *"[^"\n]*"|(?:[^,;\t\r\n，、；]|(?<=\d),(?=\d{3}\b))+')
_LIST_MARKER = re.compile(
    r'(?<![^\r\n])[ \t"]*(?:\(?\d{1,5}(?:[.)][ \t]|[.)](?=[^\W\d]))|[-*•–][ \t]|```\w*)'
)
_LIST_FILE = r"[^,\n]*\.(?:txt|csv|tsv|lst|list|xlsx?|json|md)"
# A mistyped path must not pass for a term to redact, so any name with a folder or an extension is a file's.
_FILE_NAMES = {
    "vocabulary": _LIST_FILE,
    "redact_terms": rf"{_LIST_FILE}|[^,\n]*[/\\][^,\n]*|[^,\s]*\.(?!com|org|net|edu|gov|app|dev)[a-z]{{3,4}}",
}


def one_line(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    return printable(" ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()))


def clean_phrase(text: str) -> str:
    if len(phrase := one_line(text)) > MAX_PHRASE_CHARACTERS:
        raise ValueError(f"a phrase may have {MAX_PHRASE_CHARACTERS} characters")
    if "\N{REPLACEMENT CHARACTER}" in phrase:
        raise ValueError(NOT_UTF8)
    return phrase


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def check_list_size(count: int, characters: int) -> None:
    if count > MAX_PHRASES or characters > MAX_LIST_BYTES:
        raise ValueError(f"it may have {MAX_PHRASES:,} entries and {MAX_LIST_BYTES // 2**20} MiB")


def split_terms(text: str, param: str) -> list[str]:
    """Split a JSON list, or terms separated by lines or commas. A quoted term may contain commas."""
    if re.match(r'\W*\[\s*"', text):
        with suppress(ValueError):
            return list(map(str, json.loads(text.translate(_INVISIBLE))))
    if re.fullmatch(_FILE_NAMES[param], text.strip(" "), re.IGNORECASE):
        cause = f"there is no file {printable(text[:100])} to read. If that is a term, end it with a comma"
        raise StenopoolError("invalid_option", f"{param}: {cause}.", param)
    unmarked = _LIST_MARKER.sub("", text) if re.search("[\r\n]", text) else text
    terms = [
        term for found in _TERM.findall(unmarked.translate(_INVISIBLE)) if (term := found.strip(' "[]\xa0'))
    ]
    if text.strip(" []") and not terms and param == "redact_terms":
        raise StenopoolError("invalid_option", "redact_terms: there is no term in it.", param)
    return terms
