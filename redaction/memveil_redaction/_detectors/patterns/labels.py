"""What the text calls a number: a card, a phone, an order."""

import re
from dataclasses import dataclass
from functools import cache

from memveil_redaction._languages.lexicon import LEXICON, compile_cue
from memveil_redaction._languages.scanning import matches

_KINDS = ("government_id", "card", "bank_account", "phone", "harmless")
_REACH = 60
_CAMEL_OR_SNAKE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")
_NUMBER = re.compile(r"\d{4}")


@dataclass(frozen=True)
class Label:
    """`close` means that nothing but filler, such as "number is", parts it from the number."""

    kind: str = ""
    close: bool = False

    def names(self, kind: str) -> bool:
        return self.close and self.kind == kind


@cache
def _labels() -> re.Pattern[str]:
    return compile_cue("|".join(f"(?P<{kind}>{LEXICON.source('label_' + kind)})" for kind in _KINDS))


def label_before(text: str, start: int) -> Label:
    """The nearest label before an offset, in the same sentence or in a question just before it."""
    before = _CAMEL_OR_SNAKE.sub(" ", text[max(start - _REACH, 0) : start])
    for match in reversed(list(matches(_labels(), before))):
        gap = before[match.end() :]
        close = not any(character.isalnum() for character in LEXICON.cue("label_filler").sub("", gap))
        if not close and (LEXICON.cue("sentence_end").search(gap) or "\n" in gap or _NUMBER.search(gap)):
            break
        if close or match.lastgroup != "harmless":  # "my passport, in case you need it, is …"
            return Label(match.lastgroup or "", close)
    return Label()


def label_around(text: str, start: int, end: int) -> Label:
    """As `label_before`, or the label in "… is my card number"."""
    if not (label := label_before(text, start)).close and (link := LEXICON.cue("label_after").match(text, end)):
        after = _labels().search(re.split(r"[,.。\n]", text[link.end() : link.end() + 30])[0])
        return Label(after.lastgroup or "", close=True) if after else label
    return label


def stands_before(cue: str, text: str, start: int, reach: int = _REACH) -> bool:
    """Whether an entry of the lexicon ends at an offset."""
    return bool(LEXICON.cue(cue, r"{}\Z").search(text, max(start - reach, 0), start))
