"""This module finds e-mail addresses, whether they are written with their signs or as they are spoken."""

import re
from collections.abc import Iterator

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import Finding, RecordingText

_PROVIDERS = "g ?mail|yahoo|hotmail|outlook|icloud|aol|proton ?mail"
_ENDINGS = "com|org|net|edu|gov|info|biz|io|ai|app|dev|co|uk|us|ca|au|nz|ie|in|eu|de|fr|es|it|nl|me"
_DOMAIN_END = re.compile(
    rf"(?:(?:[.,]? dot |(?<=\w)\.|\. (?=com\b|org\b))(?:{_ENDINGS})\b)+"
    rf"|(?<=@)\w[\w.-]*|(?<=\bat )(?:{_PROVIDERS})\b",
    re.IGNORECASE,
)
_WITH_AT = re.compile(r"\w{2,}at\w{3,}")
_SIGNS = {"dot", "period", "point", "underscore", "dash", "hyphen", "plus"}
_MAX_PLAIN_WORDS = 4  # On each side of the "at". Signs, letters and digits are not counted.


def find_emails(recording: RecordingText, context: Context) -> Iterator[Finding]:
    for match in _DOMAIN_END.finditer(recording.text):
        announced = context.suggests("email", match.start())
        if (start := _start_of_address(recording, match.start(), announced=announced)) is not None:
            yield Finding("email", [(start, match.end())])


def _start_of_address(recording: RecordingText, offset: int, *, announced: bool) -> int | None:
    """Go back over the domain, the "at" and the mailbox. A web site has no mailbox, and gives None."""
    text, start, plain_words, follows_sign = recording.text, offset, 0, False
    has_at = has_mailbox = False
    for token in recording.words_before(offset):
        word, between = english.plain(token[0]), text[token.end() : start]
        if word == "www":
            return None
        if "@" in between or (word == "at" and not has_at):
            has_at, plain_words = True, 0
            if "@" not in between:
                start = token.start()
                continue
        is_piece = word in _SIGNS or word in english.NUMBER_WORDS or word.isdecimal() or len(word) == 1
        if " " in between and not (is_piece or follows_sign):
            is_first = has_at and not has_mailbox
            if (
                word in english.COMMON
                or plain_words == _MAX_PLAIN_WORDS
                or (between[0] in "?!:" and not is_first)
            ):
                break
            plain_words += 1
        start, follows_sign, has_mailbox = token.start(), word in _SIGNS, has_at
        if not has_at and _WITH_AT.fullmatch(word):  # As in "ada.lovelaceatexample.com".
            has_at = has_mailbox = text[start - 1] == "." or bool(re.search(f"(?:{_PROVIDERS})$", word))
    return start if has_mailbox or (announced and start < offset) else None
