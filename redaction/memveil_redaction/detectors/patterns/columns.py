"""Cells of a table in CSV, TSV or Markdown whose column's heading says what they are."""

import re
from collections.abc import Iterator

from memveil_redaction.detectors.patterns.keys import is_stand_in
from memveil_redaction.lexicon import LEXICON
from memveil_redaction.span import Span

_TYPES = ("SECRET", "CARD", "BANK_ACCOUNT", "GOVERNMENT_ID", "BIRTH_DATE", "PHONE", "PERSON", "ADDRESS")
_LINE = re.compile(r"[^\n]+")
_CELLS = {mark: re.compile(rf'(?:^|(?<=[{mark}])) *+(?:"((?:[^"]|"")*+)"|([^{mark}]*+))') for mark in "|\t,;"}
_LONGEST_HEADINGS = 2000


class Columns:
    name = "columns"
    types = frozenset(_TYPES)

    def find(self, text: str) -> Iterator[Span]:
        if "\n" not in text:
            return
        mark, types = "", list[str | None]()
        for line in _LINE.finditer(text):
            cells = _cells(line[0], mark) if mark else []
            if not mark or len(cells) != len(types):
                mark, types = _headings(line[0])
                continue
            for (start, end), type_ in zip(cells, types, strict=True):
                value = line[0][start:end]
                if type_ and any(map(str.isalnum, value)) and not is_stand_in(value):
                    yield Span(line.start() + start, line.start() + end, type_)


def type_of(heading: str) -> str | None:
    words = re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", heading.strip())
    return next((type_ for type_ in _TYPES if LEXICON.cue(f"column_{type_.lower()}").fullmatch(words)), None)


def _cells(line: str, mark: str) -> list[tuple[int, int]]:
    groups = ((cell, cell.lastindex or 0) for cell in _CELLS[mark].finditer(line))
    return [(cell.start(group), cell.start(group) + len(cell[group].rstrip())) for cell, group in groups]


def _headings(line: str) -> tuple[str, list[str | None]]:
    """The mark between cells and each column's type, if the line is a row of headings."""
    mark = next((mark for mark in _CELLS if mark in line), "")
    if not mark or len(line) > _LONGEST_HEADINGS or line.rstrip()[-1:] in ",;(" or re.search(r"[(){}=:]", line):
        return "", []
    headings = [line[start:end] for start, end in _cells(line, mark)]
    types = [*map(type_of, headings)]
    return (mark, types) if any(types) and all(len(heading.split()) <= 4 for heading in headings) else ("", [])
