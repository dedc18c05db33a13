"""This module says which two words belong together, so that neither a line nor a cue ends between them."""

import re

_ARTICLES = {
    "en": "a an the mr mrs ms dr mister",
    "de": "der die das den dem des ein eine einen einem einer eines herr frau",
    "es": "el la los las un una unos unas del al",
    "fr": "le la les un une des du au aux",
    "it": "il lo la i gli le un uno una del della",
    "nl": "de het een",
    "pt": "o a os as um uma do da dos das",
}
_BINDING = {language: frozenset(words.split()) for language, words in _ARTICLES.items()}
_FIRST_PERSON = re.compile(r"I\b")


def are_bound(word: str, following: str, language: str) -> bool:
    """Say whether the first word is an article or a title, or the two are parts of one name."""
    word, following = word.strip().lstrip('"“‘(¿¡«'), following.strip()
    if not word[-1:].isalpha():
        return False
    is_name = all(own[:1].isupper() and not _FIRST_PERSON.match(own) for own in (word, following))
    return is_name or word.lower() in _BINDING.get(language, ())
