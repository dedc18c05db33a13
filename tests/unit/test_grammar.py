"""A grammar or a pattern that is wrong is refused with its cause, before any work is done."""

import pytest
from llguidance import LLMatcher, LLTokenizer

from stenopool.errors import StenopoolError
from stenopool.models.grammar import compile_grammar
from stenopool.options import parse_options
from stenopool.parsing.fields import from_text


def checked(text):
    return compile_grammar(parse_options(from_text({"grammar": [text]})).grammar)


def accepts(grammar, text):
    matcher = LLMatcher(LLTokenizer("byte"), checked(grammar), log_level=0)
    return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()


@pytest.mark.parametrize(
    ("grammar", "inside", "outside"),
    [
        ('root ::= "on" | "on time"', " on time", "on t"),
        ('root ::= word "s"\nword ::= [a-z]+', "boats", "boat"),
        ('root ::= start a_b a-b\nstart ::= "1"\na_b ::= "2"\na-b ::= "3"', "123", "133"),
        ('root ::= (("ab")+)? "c"{2,3}', "ababcc", "abc"),
        ('root ::= "(" root ")" | "x"', "((x))", "((x)"),
        (r'root ::= "caf\u00e9 " [\u00e0-\u00ff] "\"" [/\]]', 'café ü"]', 'cafe ü"]'),
        ('\ufeff\r\n# Answers\r\nroot ::= ("はい"\r\n  | "いいえ") # Only these.\r\n', "いいえ", "はいいえ"),
    ],
)
def test_a_grammar_takes_exactly_its_texts(grammar, inside, outside):
    assert accepts(grammar, inside) and not accepts(grammar, outside)


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        ('\n\nroot ::= "a" b\nb = "c"', "line 4: expected ::="),
        ('root ::= b\nb ::= "open\nc ::= "x"\n', "line 2: a quotation mark"),
        ('root ::= "a" b\nb ::= ("x"\n | typo)', "line 3: there is no rule typo"),
        ("root ::= b\n\nb ::= [z-a]", "line 3: invalid character class range"),
        ('root ::= b\nb ::= "a"{5000}', "line 2: nothing may be repeated"),
        ('root ::= b\nb ::= "a"{5,2}', "line 2: "),
        ('# Endless\nroot ::= "a" root', "line 2: root never ends"),
        ('answer ::= "yes"', "no rule named root"),
        ('root ::= "a\\', "line 1: "),
        ("root ::= " + "(" * 5000, "nested too deeply"),
        ('root ::= "a"\n' + "# ...\n" * 20_000, "line 10922: it passes the limit of 65,536"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_grammar_is_refused_with_its_line(grammar, cause):
    with pytest.raises(StenopoolError, match=cause) as refusal:
        checked(grammar)
    assert (refusal.value.code, refusal.value.param) == ("invalid_option", "grammar")


@pytest.mark.parametrize("pattern", ["[0-9", r"(a)\1", "(?=a)", "(a{999}){999}", "a" * 2000])
def test_a_pattern_that_re2_cannot_run_is_refused(pattern):
    with pytest.raises(StenopoolError) as refusal:
        parse_options({"decoding": {"suppress_regex": pattern}})
    assert refusal.value.param == "decoding.suppress_regex"


def test_a_pattern_keeps_its_spaces():
    assert (
        parse_options({"decoding": from_text({"suppress_regex": [" [A-Z]"]})}).decoding.suppress_regex
        == " [A-Z]"
    )
