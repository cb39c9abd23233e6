"""Names that the text introduces: "my name is", "call me", "Dr."."""

import re
from collections.abc import Iterator

from memveil_redaction._detectors.patterns.not_people import is_person
from memveil_redaction._languages.lexicon import LEXICON, WORD
from memveil_redaction._span import Span

_NEXT = re.compile(r" {1,2}(?:[A-Za-z]\.? )?")
_MOST_WORDS = 4


class IntroducedNames:
    name = "introduced-names"
    types = frozenset({"PERSON"})

    def find(self, text: str) -> Iterator[Span]:
        for cue in ("name_certain", "name_likely"):
            for match in LEXICON.cue(cue).finditer(text):
                end = _name_end(text, match.end(), certain=cue == "name_certain")
                if end > match.end() and is_person(text, match.end(), end):
                    yield Span(match.end(), end, "PERSON")


def _name_end(text: str, start: int, *, certain: bool) -> int:
    end = at = start
    for index in range(_MOST_WORDS):
        word = WORD.match(text, at)
        if not word or not _may_be_name(word[0], certain=certain, after_capital=index > 0 and text[start].isupper()):
            break
        end = word.end()
        if not (gap := _NEXT.match(text, end)):
            break
        at = gap.end()
    return end


def _may_be_name(word: str, *, certain: bool, after_capital: bool) -> bool:
    lower = word.lower()
    if lower in LEXICON.words("function_words") and not (word.istitle() and lower in LEXICON.words("word_names")):
        return False
    if lower in LEXICON.words("days") or lower in LEXICON.words("titles"):
        return False
    if word[0].isupper():
        return certain or not word.isupper()
    if after_capital:
        return False
    return lower not in LEXICON.words("common_words") or (certain and lower in LEXICON.words("word_names"))
