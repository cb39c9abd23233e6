"""Tells which headings each row of a CSV file stands under. In doubt a column keeps its type, so more is redacted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from statistics import median_low

from memveil_redaction._interface.language import Keys, type_of

Row = Sequence[str]

_DATA = re.compile(r"@|\d\d|\d[^\W\d]|^\d|.{61}", re.DOTALL)


def under_headings(rows: Iterable[Row], sample: Sequence[Row]) -> Iterator[tuple[Row, Row]]:
    """Each row with its headings. A title has none, and a later row of headings starts another table."""
    guess = _likeliest(sample)
    headings: Row = []
    is_sure = after_a_gap = False
    for at, row in enumerate(rows):
        may_start = after_a_gap or not is_sure
        is_wordy = not any(map(_DATA.search, row))
        telling = [cell for cell in row if _tells(cell)] if may_start or is_wordy else []
        is_another = after_a_gap and sum([len(telling) > 1, is_wordy, len(row) != len(headings)]) > 1
        if len(row) == 2 and telling == [row[0]] and _DATA.search(row[1]):
            yield row, [headings[0] if headings else "", row[0]]  # a label and its value
            if at == guess or after_a_gap:
                headings = [row[0], *(headings[1:] or [""])]
        elif telling and (is_another or not is_sure):
            yield row, []
            headings, is_sure = row, True
        elif telling and (after_a_gap or len(telling) > 1 or type_of(telling[0]) == "SECRET"):
            # It may be headings or data, so it is read as both.
            pairs = list(zip_longest(headings, row, fillvalue=""))
            yield row, ["" if after_a_gap and is_wordy and new in telling else old for old, new in pairs]
            headings = [new if new in telling else old for old, new in pairs]
        elif at == guess and not is_sure:
            yield row, []
            headings = row
        else:
            yield row, _widened(headings, row)
        after_a_gap = not _filled(row) or (after_a_gap and _filled(row) == 1 and not telling)


def _tells(cell: str) -> bool:
    if not cell.strip() or _DATA.search(cell):
        return False
    return bool(type_of(cell)) or (" " not in cell and any(Keys().find(f'"{cell}": "k7Qz92mw"')))


def _widened(headings: Row, row: Row) -> Row:
    """A delimiter in an unquoted cell moves what follows it to the right, so a secret may be in any of those cells."""
    extra = max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0) - len(headings)
    if extra <= 0:
        return headings
    widened = [*headings, *[""] * extra]
    for at, heading in enumerate(headings):
        if type_of(heading) == "SECRET":
            widened[at : at + extra + 1] = [heading] * (extra + 1)
    return widened


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _likeliest(sample: Sequence[Row]) -> int:
    """The first row that is about as full as most. What stands above it is a title."""
    usual = median_low([*filter(None, map(_filled, sample))] or [0])
    return next((at for at, row in enumerate(sample) if _filled(row) > 0.7 * usual), 0)
