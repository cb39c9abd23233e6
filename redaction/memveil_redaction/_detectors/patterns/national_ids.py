"""Government ids that nothing announces, known by their shape and their check digits."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

from memveil_redaction._detectors.patterns.labels import label_around
from memveil_redaction._detectors.presidio import recognises
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span


class NationalIds:
    """A language's `national_ids` table gives each shape, under the name of what checks it.

    That is a module of python-stdnum, a Presidio recognizer, or `shape` where there is nothing more to check.
    """

    name = "national-ids"
    types = frozenset({"GOVERNMENT_ID"})

    def find(self, text: str) -> Iterator[Span]:
        for check, shape in _shapes() if re.search(r"\d{3}", text) else ():
            for match in shape.finditer(text):
                label = label_around(text, *match.span())
                if not (label.close and label.kind != "government_id") and _checker(check)(match[0]):
                    yield Span(*match.span(), "GOVERNMENT_ID")


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    alone = r"(?<![A-Za-z\d+#=/_-])(?<!\d[ .,])(?:{})(?![A-Za-z\d]|[ .,-]\d{3})"
    return [(check, re.compile(alone.replace("{}", shape))) for check, shape in LEXICON.lines("national_ids")]


def _checker(name: str) -> Callable[[str], bool]:
    if name == "shape":
        return bool
    if name.endswith("Recognizer"):
        return lambda written: recognises(name, written.replace(" ", ""))
    return lambda written: bool(import_module(f"stdnum.{name}").is_valid(re.sub(r"[ .-]", "", written)))
