"""Detectors that an app writes in a line: a pattern, or a list of values."""

import re
from collections.abc import Iterable, Iterator, Mapping

import ahocorasick

from memveil_redaction._errors import InputError
from memveil_redaction._languages.lexicon import LETTER
from memveil_redaction._normalise import Normalised
from memveil_redaction._span import Span

_SAME_KIND = re.compile(rf"[{LETTER}]{{2}}|\d\d")
_LONGEST_KEY = 1000  # the automaton recurses once for each character, and would overflow the stack


class Pattern:
    """Each match of a regular expression, or of its group named `value` if it has one."""

    def __init__(self, type_: str, pattern: str | re.Pattern[str]) -> None:
        self.name = f"pattern:{type_}"
        self.types = frozenset({type_})
        if not isinstance(pattern, str | re.Pattern):
            raise InputError(f"The pattern for {type_} is not a regular expression. Pass a str.")
        try:
            # In ASCII mode, \b holds next to a Chinese character.
            self._pattern = re.compile(pattern, re.ASCII) if isinstance(pattern, str) else pattern
        except re.error as error:
            raise InputError(f"The pattern for {type_} is not a regular expression: {error}. Correct it.") from None

    @property
    def settings(self) -> list[str]:
        return [self._pattern.pattern, str(self._pattern.flags)]

    def find(self, text: str) -> Iterator[Span]:
        group = self._pattern.groupindex.get("value", 0)
        return (Span(*match.span(group), *self.types) for match in self._pattern.finditer(text) if match[group])


class Values:
    """Each mention of some values, in any case, but not inside a longer word or number."""

    def __init__(self, name: str, types: Mapping[str, str]) -> None:
        self.name = name
        self.types = frozenset(types.values())
        self._automaton = ahocorasick.Automaton()
        self._long: dict[str, str] = {}
        for value, type_ in types.items():
            if len(key := _lower(Normalised(value).text.strip())) > _LONGEST_KEY:
                self._long[key] = type_
            elif key:
                self._automaton.add_word(key, (len(key), type_))
        self._automaton.make_automaton()

    @property
    def settings(self) -> list[str]:
        return sorted([*self._automaton.keys(), *self._long])

    def find(self, text: str) -> Iterable[Span]:
        for last, (size, type_) in self._ends(text):
            start = last + 1 - size
            if not (start and _SAME_KIND.match(text, start - 1)) and not _SAME_KIND.match(text, last):
                yield Span(start, last + 1, type_)

    def _ends(self, text: str) -> Iterator[tuple[int, tuple[int, str]]]:
        if len(self._automaton):
            yield from self._automaton.iter(_lower(text))
        for key, type_ in self._long.items():
            lower, end = _lower(text), 0
            while (start := lower.find(key, end)) >= 0:
                yield (end := start + len(key)) - 1, (len(key), type_)


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one capital whose lower case is longer
