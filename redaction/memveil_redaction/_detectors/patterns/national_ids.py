"""Government ids that nothing announces, known by their shape and their check digits."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

from memveil_redaction._detectors.patterns.labels import label_around
from memveil_redaction._detectors.presidio import recognises
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_BEGINS = r"(?<![A-Za-z\d+#=/_-])(?<!\d[ .,])"
_ENDS = r"(?![A-Za-z\d]|[ .,-]\d{3})"


class NationalIds:
    """A language's `national_ids` table gives each shape, under the name of what checks it.

    That is a module of python-stdnum, a Presidio recognizer, or `shape` where there is nothing more to check.
    """

    name = "national-ids"
    types = frozenset({"GOVERNMENT_ID"})

    def find(self, text: str) -> Iterator[Span]:
        for start in _any_shape().finditer(text) if re.search(r"\d{3}", text) else ():
            for check, shape in _shapes():
                if (match := shape.match(text, start.start())) and _checker(check)(match[0]):
                    label = label_around(text, *match.span())
                    if not (label.close and label.kind != "government_id"):
                        yield Span(*match.span(), "GOVERNMENT_ID")


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    return [(check, re.compile(f"(?:{shape}){_ENDS}")) for check, shape in LEXICON.lines("national_ids")]


@cache
def _any_shape() -> re.Pattern[str]:
    """One pass finds where to try each."""
    return re.compile(f"{_BEGINS}(?={'|'.join(shape.pattern for _, shape in _shapes())})")


def _checker(name: str) -> Callable[[str], bool]:
    if name == "shape":
        return bool
    if name.endswith("Recognizer"):
        return lambda written: recognises(name, written.replace(" ", ""))
    return lambda written: bool(import_module(f"stdnum.{name}").is_valid(re.sub(r"[ .-]", "", written)))
