"""Finds a pattern of many words quickly. `re` would try every word at every character of the text.

The words that a match can begin with are read off the pattern, and it is tried only where one of them stands.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import ahocorasick

_parser = import_module("re._parser")
_ENOUGH = 8  # characters of a beginning
_MOST_CHOICES = 12  # of one character
_Beginnings = set[tuple[str, bool]]  # each with whether what follows in the pattern comes right after it


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The same as `pattern.finditer(text)`, for a text that is normalised."""
    if (automaton := _automaton(pattern)) is None:
        yield from pattern.finditer(text)
        return
    end = 0
    for start in sorted({last - back for last, back in automaton.iter(_folded(text))}):
        if start >= end and (match := pattern.match(text, start)):
            end = match.end()
            yield match


@cache
def _automaton(pattern: re.Pattern[str]) -> Any:
    """None if a match may begin with anything."""
    words = {word for word, _ in _after({("", True)}, _parser.parse(pattern.pattern, pattern.flags))}
    if "" in words:
        return None
    automaton = ahocorasick.Automaton()
    for word in words:
        automaton.add_word(word, len(word) - 1)
    automaton.make_automaton()
    return automaton


def _after(found: _Beginnings, parts: Any) -> _Beginnings:
    for kind, argument in parts:
        growing = {each for each in found if each[1] and len(each[0]) < _ENOUGH}
        if not growing:
            return _ended(found)
        found = _ended(found - growing) | _grown(growing, kind.name, argument)
    return found


def _grown(found: _Beginnings, kind: str, argument: Any) -> _Beginnings:
    """A part that is not understood ends each beginning, which is only slower."""
    match kind:
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return found
        case "LITERAL":
            return {(word + _folded(chr(argument)), True) for word, _ in found}
        case "IN" if len(argument) <= _MOST_CHOICES and all(each.name == "LITERAL" for each, _ in argument):
            return {each for _, code in argument for each in _grown(found, "LITERAL", code)}
        case "IN" if [code for _, code in argument] == [_parser.CATEGORY_DIGIT]:
            return {(word + digit, True) for word, _ in found for digit in "0123456789"}
        case "BRANCH":
            return {each for branch in argument[1] for each in _after(found, branch)}
        case "SUBPATTERN":
            return _after(found, argument[3])
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = argument
            once = _after(found, inner)
            return (once if most == 1 else _ended(once)) | (set() if least else found)
    return _ended(found)


def _ended(found: _Beginnings) -> _Beginnings:
    return {(word, False) for word, _ in found}


def _folded(text: str) -> str:
    """Letters that `re` takes for one another become the same, and the length stays."""
    lower = text.replace("İ", "i").lower()
    return lower if lower.isascii() else lower.replace("ı", "i").replace("ſ", "s").replace("ς", "σ")
