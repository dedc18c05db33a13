"""This module checks a user's GBNF grammar, and translates it into the Lark dialect of llguidance.

llguidance's own translation loses the line of most errors, and fails on a rule named `start` or a repetition
inside a repetition. So only its parser is used.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from llguidance import LLMatcher
from llguidance import gbnf_to_lark as gbnf

from stenopool.errors import StenopoolError, printable

_HEADER = '%llguidance {"no_forcing": true}\n'
_LINES_BEFORE_RULES = 3  # Each further line of the translation is one rule.
_MAX_REPEATS = 1000

_Rules = Mapping[str, gbnf.ASTNode]


@lru_cache(maxsize=64)
def compile_grammar(text: str) -> str:
    """Return the grammar for llguidance, or raise an error that names the line at fault."""
    try:
        rules = _parsed(text)
        _check_rules(text, rules)
        grammar = LLMatcher.grammar_from_lark(_as_lark(rules))
    except RecursionError:
        raise _invalid("its brackets are nested too deeply") from None
    if error := LLMatcher.validate_grammar(grammar):
        place = re.match(r"(?:at )?(\d+)\(\d+\): ", error)
        names = list(rules)[int(place[1]) - _LINES_BEFORE_RULES - 1 :] if place else []
        cause = re.search(r"(?m)^error: (.*)", error)
        summary = cause[1] if cause else error[place.end() if place else 0 :].partition("\n")[0]
        raise _invalid(summary, _line_of_rule(text, names[0]) if names else None)
    return grammar


def _parsed(text: str) -> dict[str, gbnf.ASTNode]:
    # The parser drops the leading zeros of these escapes, after which they cannot be read.
    text = re.sub(r"\\\\|\\u([0-9a-fA-F]{4})|\\U(000[0-9a-fA-F]{5})", _unescaped, text)
    try:
        return {name: rule.alternatives for name, rule in gbnf.GrammarParser().parse(text).items()}
    except gbnf.GbnfToLarkError as error:
        cause, position = str(error).removesuffix(f" at {error.pos}").lower(), error.pos.pos
    except IndexError:
        cause, position = "it ends in a backslash", len(text)
    # A literal runs on past its line until the next quotation mark, so the parser fails later.
    lines = enumerate(text[:position].split("\n"), start=1)
    if unclosed := next((number for number, line in lines if _has_open_literal(line)), None):
        cause = cause if "escape" in cause else "a quotation mark or a square bracket is not closed"
    raise _invalid(cause, unclosed or text.count("\n", 0, position) + 1)


def _unescaped(match: re.Match[str]) -> str:
    if not (digits := match[1] or match[2]) or 0xD800 <= int(digits, 16) < 0xE000:
        return match[0]
    return chr(code) if (code := int(digits, 16)) > 0x7F else f"\\x{code:02x}"


def _has_open_literal(line: str) -> bool:
    return not re.fullmatch(r'(?:[^"\[#]|"(?:[^"\\]|\\.)*+"|\[(?:[^\]\\]|\\.)*+\])*+(?:#.*)?', line)


def _check_rules(text: str, rules: _Rules) -> None:
    if "root" not in rules:
        raise _invalid('it has no rule named root, such as root ::= "yes" | "no"', 1)
    for name, rule in rules.items():
        for node in _nodes(rule):
            match node:
                case gbnf.RuleRefNode(used) if used not in rules:
                    raise _invalid(f"there is no rule {used}", _line_of_rule(text, name, used))
                case gbnf.RepetitionNode(_, least, most) if max(least, most or 0) > _MAX_REPEATS:
                    cause = f"nothing may be repeated more than {_MAX_REPEATS:,} times"
                    raise _invalid(cause, _line_of_rule(text, name))
    if "root" not in _closure(rules, _can_end):
        raise _invalid("root never ends, so no text can follow it", _line_of_rule(text, "root"))


def _as_lark(rules: _Rules) -> str:
    """Translate the rules. Those without recursion become terminals, which are matched exactly and fast."""
    regular = _closure(rules, lambda rule, known: _references(rule) <= known)
    names = {name: f"{'R' if name in regular else 'r'}{number}" for number, name in enumerate(rules)}

    def lark(node: gbnf.ASTNode) -> str:
        match node:
            case gbnf.RuleRefNode(name):
                return names[name]
            case gbnf.RepetitionNode(inner, least, most):
                return f"({lark(inner)}){{{least},{'' if most is None else most}}}"
            case gbnf.SequenceNode(nodes):
                return " ".join(map(lark, nodes)) or '""'
            case gbnf.AlternativeNode(alternatives):
                return f"({' | '.join(map(lark, alternatives))})"
        return str(node).replace("\n", "\\n").replace("\r", "\\r")

    # A model writes a space before its first word.
    text = "TEXT" if "root" in regular else "text"
    lines = [f"start: {text}", f'{text}: " "? {names["root"]}']
    return _HEADER + "\n".join([*lines, *(f"{names[name]}: {lark(rule)}" for name, rule in rules.items())])


def _closure(rules: _Rules, holds: Callable[[gbnf.ASTNode, set[str]], bool]) -> set[str]:
    """Collect each rule for which `holds(rule, the rules collected so far)`, until no more are found."""
    users: dict[str, list[str]] = {name: [] for name in rules}
    for name, rule in rules.items():
        for used in _references(rule):
            users[used].append(name)
    known, due = set[str](), set(rules)
    while due:
        found = {name for name in due if holds(rules[name], known)}
        known |= found
        due = {user for name in found for user in users[name]} - known
    return known


def _can_end(node: gbnf.ASTNode, ending: set[str]) -> bool:
    match node:
        case gbnf.RuleRefNode(name):
            return name in ending
        case gbnf.RepetitionNode(min_times=0):
            return True
        case gbnf.AlternativeNode(alternatives):
            return any(_can_end(child, ending) for child in alternatives)
    return all(_can_end(child, ending) for child in node.children())


def _references(rule: gbnf.ASTNode) -> set[str]:
    return {node.name for node in _nodes(rule) if isinstance(node, gbnf.RuleRefNode)}


def _nodes(node: gbnf.ASTNode) -> Iterator[gbnf.ASTNode]:
    yield node
    for child in node.children():
        yield from _nodes(child)


def _line_of_rule(text: str, name: str, word: str | None = None) -> int:
    """Return the line on which the rule begins, or on which it then uses this word."""
    rule = re.search(rf"(?m)^[ \t]*{re.escape(name)}[ \t]*::=", text)
    position = rule.end() if rule else 0
    if word and (use := re.compile(rf'(?<![\w"-]){re.escape(word)}(?![\w"-])').search(text, position)):
        position = use.start()
    return text.count("\n", 0, position) + 1


def _invalid(cause: str, line: int | None = None) -> StenopoolError:
    place = f"line {line}: " if line else ""
    return StenopoolError("invalid_option", f"grammar: {place}{printable(cause)[:200]}.", "grammar")
