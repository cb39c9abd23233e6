"""Vehicles' number plates."""

import re
from collections.abc import Iterator

from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_CODE = re.compile(
    r"(?<![A-Za-z\d])(?:(?![AI] )[A-ZÄÖÜ\d]{1,10}+(?:[ ·-](?![AI]\b)[A-ZÄÖÜ\d]{1,5}+(?![a-z])){0,3}|[a-z]{2}\d\d [a-z]{3}|[a-z\d-]{5,9}+)(?![A-Za-z\d])"
)


class Plates:
    """Any code that the text calls a plate, and the formats that nothing else looks like."""

    name = "plates"
    types = frozenset({"PLATE"})

    def find(self, text: str) -> Iterator[Span]:
        if not re.search(r"\d", text):
            return
        for label in LEXICON.cue("label_plate").finditer(text):
            near = re.split(r"[.!?。](?!\s{0,3}[A-Z\d]{2})|\n\n", text[label.end() : label.end() + 48])[0]
            if code := next((each for each in _CODE.finditer(near) if _may_be_a_plate(each[0])), None):
                yield Span(label.end() + code.start(), label.end() + code.end(), "PLATE")
        for match in LEXICON.cue("plate", r"(?<![A-Za-z\d-]){}(?![A-Za-z\d-])").finditer(text):
            yield Span(*match.span(), "PLATE")


def _may_be_a_plate(code: str) -> bool:
    is_a_measure = re.fullmatch(r"\d+ ?[a-z]{1,2}|\d+x\d+\w*", code)
    return 5 <= len(code) <= 14 and bool(re.search(r"\d", code) and re.search("[A-Za-z]", code)) and not is_a_measure
