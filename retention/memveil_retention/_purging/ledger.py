"""The random ids of all that was deleted, in a file outside both stores. A restore replays it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memveil_retention._folders import make_folder, sync_folder

GAP = "gap"  # deletions up to this line's number were not noted here; its ids are the store's and this ledger's
_TAIL_BYTES = 2**16
_LINE = re.compile(r"(\d+) ([a-z-]+)((?: [0-9a-f]{32})*) \.")  # the full stop shows that the line was not cut


class Line(NamedTuple):
    number: int
    kind: str
    ids: list[str]  # the subject's, then those of what it lost


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, lines: Iterable[Line]) -> None:
        make_folder(self.path.parent)
        is_new = not self.path.exists()
        text = "".join(f"\n{' '.join([str(line.number), line.kind, *line.ids])} ." for line in lines)
        with open(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            sync_folder(self.path.parent)

    def last_number(self) -> int | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - _TAIL_BYTES, 0))
            return max((line.number for line in _parse(file.read().decode(errors="ignore").splitlines())), default=None)

    def own_id(self, store: str) -> str | None:
        """None if the file is missing, is out of reach or is another store's."""
        with suppress(OSError):
            return next(self.ids(store), None)
        return None

    def ids(self, store: str) -> Iterator[str]:
        """Its own id first, then those of any ledgers that were appended to it."""
        return (line.ids[-1] for line in self.lines() if line.kind == GAP and line.ids[:1] == [store])

    def lines(self) -> Iterator[Line]:
        with self.path.open(encoding="utf-8-sig", errors="ignore") as file:
            yield from _parse(file)


def _parse(lines: Iterable[str]) -> Iterator[Line]:
    matches = (_LINE.fullmatch(line.strip()) for line in lines)
    return (Line(int(match[1]), match[2], match[3].split()) for match in matches if match)
