"""A latitude with its longitude, precise enough to find a house."""

import re
from collections.abc import Iterator

from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_DEGREES = r"[-+]?(?:1[0-7]\d|\d\d?)\.\d{3,15}+"
_SEXAGESIMAL = r"""\d{1,3} ?[°o度] ?\d{1,2}(?:\.\d{1,6})? ?['′分] ?(?:\d{1,2}(?:\.\d{1,6})? ?(?:["″秒]|''|′′))?"""
_ONE = rf"(?:{_SEXAGESIMAL}|{_DEGREES} ?°?)"
_WITH_COMPASS = re.compile(
    rf"(?<![\w.])(?:{_ONE} ?[NS][,;/ ]{{0,3}}{_ONE} ?[EWO]\b|[NS] ?{_ONE}[,;/ ]{{0,3}}[EWO] ?{_ONE})", re.ASCII
)
_PAIR = re.compile(
    rf"(?<![\d.])(?<!\d, )(?<!\d,)({_DEGREES})°?(?:[,;] ?| )({_DEGREES})°?(?![.\d]\d|[,;]? ?-?\d+\.\d{{3}})"
)
_REACH = 40


class Coordinates:
    """Two bare numbers count if the text calls them a position, or if they are written as a map copies them."""

    name = "coordinates"
    types = frozenset({"COORDINATES"})

    def find(self, text: str) -> Iterator[Span]:
        yield from (Span(*match.span(), "COORDINATES") for match in _WITH_COMPASS.finditer(text))
        for match in LEXICON.cue("axis", rf"""{{}}["']?[ :=]{{0,3}}["']?({_ONE})""").finditer(text):
            yield Span(match.start(1), match.start(1) + len(match[1].rstrip()), "COORDINATES")
        for match in _PAIR.finditer(text):
            sizes = sorted(abs(float(each)) for each in match.groups())
            decimals = min(len(each.partition(".")[2]) for each in match.groups())
            is_called_so = LEXICON.cue("position").search(text, max(match.start() - _REACH, 0), match.start())
            if sizes[0] <= 90 and (is_called_so or (decimals >= 4 and sizes[1] > 10 and "," in match[0])):
                yield Span(*match.span(), "COORDINATES")
