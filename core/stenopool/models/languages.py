"""This module lists Whisper's languages, and the ways in which people name them."""

import re
from contextlib import suppress

_TABLE = """
af afrikaans, am amharic, ar arabic, as assamese, az azerbaijani, ba bashkir, be belarusian, bg bulgarian,
bn bengali, bo tibetan, br breton, bs bosnian, ca catalan, cs czech, cy welsh, da danish, de german, el greek,
en english, es spanish, et estonian, eu basque, fa persian, fi finnish, fo faroese, fr french, gl galician,
gu gujarati, ha hausa, haw hawaiian, he hebrew, hi hindi, hr croatian, ht haitian creole, hu hungarian,
hy armenian, id indonesian, is icelandic, it italian, ja japanese, jw javanese, ka georgian, kk kazakh,
km khmer, kn kannada, ko korean, la latin, lb luxembourgish, ln lingala, lo lao, lt lithuanian, lv latvian,
mg malagasy, mi maori, mk macedonian, ml malayalam, mn mongolian, mr marathi, ms malay, mt maltese,
my myanmar, ne nepali, nl dutch, nn nynorsk, no norwegian, oc occitan, pa punjabi, pl polish, ps pashto,
pt portuguese, ro romanian, ru russian, sa sanskrit, sd sindhi, si sinhala, sk slovak, sl slovenian, sn shona,
so somali, sq albanian, sr serbian, su sundanese, sv swedish, sw swahili, ta tamil, te telugu, tg tajik,
th thai, tk turkmen, tl tagalog, tr turkish, tt tatar, uk ukrainian, ur urdu, uz uzbek, vi vietnamese,
yi yiddish, yo yoruba, yue cantonese, zh chinese
"""
NAMES = dict(entry.strip().split(" ", 1) for entry in _TABLE.split(","))

# Other names and codes follow the code that Whisper uses, as in the table above.
_ALIASES = """
es castilian, fa farsi, he iw, jw jv, my burmese, nl flemish, no nb, tl fil, tl filipino, zh cmn, zh mandarin
"""
_ENTRIES = [entry.strip().split(" ", 1) for entry in f"{_TABLE},{_ALIASES}".split(",")]
_CODES = {code: code for code in NAMES} | {name: code for code, name in _ENTRIES}

_SCRIPTS = dict.fromkeys(["hans", "cn", "sg"], "simplified") | dict.fromkeys(
    ["hant", "tw", "hk", "mo"], "traditional"
)
# Detectors confuse the languages of each group, so one is never taken for a change from another.
_SIBLINGS = [{"bs", "hr", "sr"}, {"nn", "no"}, {"id", "ms"}, {"hi", "ur"}, {"yue", "zh"}]
# These scripts put no space between words.
UNSPACED = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})


def language_code(name: str) -> str:
    """Return Whisper's code for a name such as `German`, `DE`, `de-AT` or `de_AT`."""
    primary = re.split("[-_]", name.strip().lower())[0]
    if primary not in _CODES:
        remedy = "give a code like de or a name like German"
        raise ValueError(f"{name!r} is not one of Whisper's languages; {remedy}")
    return _CODES[primary]


def siblings(language: str) -> set[str]:
    """Return the language together with those that cannot be told from it in a few seconds."""
    return next((group for group in _SIBLINGS if language in group), {language})


def chinese_script(tag: str) -> str | None:
    """Return the script that a tag such as `zh-TW` or `zh-Hans-HK` asks for, if it asks for one."""
    primary, *rest = re.split("[-_]", tag.strip().lower())
    is_chinese = _CODES.get(primary) in ("zh", "yue")
    return next((_SCRIPTS[part] for part in rest if is_chinese and part in _SCRIPTS), None)


def language_of_tag(tag: str) -> str | None:
    """Return the code for a track's tag such as `ger`, `deu`, `de-AT` or `German`, if it names a language.

    The code is Whisper's own if Whisper knows the language.
    """
    with suppress(ValueError):
        return language_code(tag)
    primary = re.split("[-_]", tag.strip().lower())[0]
    if primary == "und" or not re.fullmatch("[a-z]{2,3}", primary):
        return None
    from langcodes import Language  # The import is slow, and most files have no tags.

    language = Language.get(primary)
    code = language.language if language.is_valid() else None
    return code and _CODES.get(code, code)
