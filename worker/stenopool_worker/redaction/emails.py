"""This module finds e-mail addresses, whether they are written with their signs or as they are spoken."""

import re
from collections.abc import Iterator, Sequence

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import Finding, Range, RecordingText

_PROVIDERS = "g ?mail|yahoo|hotmail|outlook|icloud|aol|proton ?mail|comcast|verizon"
_ENDINGS = "com|org|net|edu|gov|info|biz|io|ai|app|dev|tech|[a-z]{2}"
_DOMAIN_END = re.compile(
    rf"(?:[.,]? dot [a-z]{{2,8}}\b|(?<=\w\w)\.(?:{_ENDINGS})\b|\. (?:com|org|net)\b)+"
    rf"|(?<=@)\w[\w.-]*|(?<=\bat )(?:{_PROVIDERS})\b",
    re.IGNORECASE,
)
_WITH_AT = re.compile(r"\w{2,}at\w{3,}")
_WITH_FOREIGN_AT = re.compile("arr?oba|chiocciola|apenstaart|klammeraffe")
# A model may write a dot for the "at", as in "ada.lovelace.example.com". A site seldom has so many.
_WITH_DOT_FOR_AT = re.compile(r"(?<![\w.])(?!www\.)(?:[\w-]+\.){3,}(?:com|org|net|edu)\b", re.IGNORECASE)
# It may also run the "at", in any language, into a surname and a domain, which makes one very long word.
_WITHOUT_AT = re.compile(r"(?<![\w.])(?!www\.)[\w-]+\.[\w-]{12,}\.(?:com|org|net|edu)\b", re.IGNORECASE)
_DOTTED_NAME_AND_DOMAIN = re.compile(rf"\w\w(?:\.| dot )(?!(?:{_ENDINGS})\b)\w+ \w+$", re.IGNORECASE)
_ENDS_IN_PROVIDER = re.compile(f"(?:{_PROVIDERS})$")
_BEFORE_WEB_SITE = re.compile(r"\w{3,}(?:ed|ing|able)|works?|looks?|online|(?:web)?site")
_SIGNS = {"dot", "period", "point", "underscore", "dash", "hyphen", "plus"}
_REMARKS = english.BACKCHANNELS | {"all", "word", "that's", "lowercase", "lower", "case", "no", "spaces"}
_MAX_PLAIN_WORDS = 4  # On each side of the "at". Signs, letters and digits are not counted.

_Token = re.Match[str]


def find_emails(recording: RecordingText, context: Context) -> Iterator[Finding]:
    for match in _DOMAIN_END.finditer(recording.text):
        announced, before = context.suggests("email", match.start()), recording.words_before(match.start())
        domain = _domain(recording.text, before, match.start())
        if domain is not None:
            start = before[domain - 1].start() if domain else match.start()
            mailbox = _mailbox(recording.text, before[domain:], start, ends_in_at=True)
            if mailbox and (announced or not _is_web_site(recording.text, mailbox, start)):
                yield Finding("email", [*mailbox, (start, match.end())])
            elif domain and _holds_an_at(before[domain - 1][0].lower()):
                yield Finding("email", [(start, match.end())])
        elif (announced or _follows_provider(before) or _follows_mailbox(recording.text, match.start())) and (
            whole := _mailbox(recording.text, before, match.start())
        ):
            yield Finding("email", [*whole, match.span()])  # The "at" was misheard.
    for pattern in (_WITH_DOT_FOR_AT, _WITHOUT_AT):
        yield from (Finding("email", [match.span()]) for match in pattern.finditer(recording.text))


def _domain(text: str, before: Sequence[_Token], end: int) -> int | None:
    """Count the words from a domain's end back to its "at". Return None if there is no "at"."""
    plain_words = 0
    for count, token in enumerate(before):
        word = english.plain(token[0])
        if "@" in text[token.end() : end]:
            return count
        # A model may run the "at" into its neighbours, as in "ada.lovelaceatexample.com".
        is_joined = _WITH_AT.fullmatch(word) and text[token.start() - 1] == "."
        if word == "at" or is_joined or _holds_an_at(word):
            return count + 1
        plain_words, end = plain_words + (not _is_piece(word)), token.start()
        if word == "www" or plain_words > _MAX_PLAIN_WORDS:
            break
    return None


def _mailbox(text: str, before: Sequence[_Token], end: int, *, ends_in_at: bool = False) -> list[Range]:
    """Return the words that spell a mailbox. A listener's "mm-hm" or an "all one word" may follow them.

    A model may put "www" before any name with dots, so that marks a site only where no "at" follows.
    """
    found: list[Range] = []
    plain_words, follows_sign, in_remark = 0, False, False
    for token in before:
        word, between, end = english.plain(token[0]), text[token.end() : end], token.start()
        if word == "www" and not ends_in_at:
            return []
        stands_apart = " " in between and not (_is_piece(word) or follows_sign)
        if in_remark := (stands_apart or in_remark) and word in _REMARKS and not plain_words:
            continue
        if stands_apart:
            if word in english.COMMON or plain_words == _MAX_PLAIN_WORDS or (found and between[0] in "?!:"):
                break
            plain_words += 1
        found.append(token.span())
        follows_sign = word in _SIGNS
    return found


def _is_web_site(text: str, mailbox: Sequence[Range], domain_start: int) -> bool:
    """Say whether this reads like "available at example.com"."""
    start, end = mailbox[0]
    is_alone = text[start - 1] == " " and text[end:domain_start] == " "
    return is_alone and bool(_BEFORE_WEB_SITE.fullmatch(text, start, end))


def _follows_provider(before: Sequence[_Token]) -> bool:
    return bool(before and _ENDS_IN_PROVIDER.search(before[0][0].lower()))


def _follows_mailbox(text: str, domain_end: int) -> bool:
    """Say whether a name with a dot comes right before the domain, as in "ada.lovelace example dot com"."""
    return bool(_DOTTED_NAME_AND_DOMAIN.search(text, max(domain_end - 80, 0), domain_end))


def _holds_an_at(word: str) -> bool:
    """Say whether an "at" has surely been run into this word: a foreign one, or one before a provider."""
    return bool(
        _WITH_FOREIGN_AT.search(word) or (_WITH_AT.fullmatch(word) and _ENDS_IN_PROVIDER.search(word))
    )


def _is_piece(word: str) -> bool:
    return word in _SIGNS or word in english.NUMBER_WORDS or word.isdecimal() or len(word) == 1
