"""What a reader of an export gives: things to import, and problems."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from memveil._arguments import YEARS


@dataclass(frozen=True)
class Imported:
    """An entry if it has a `role`, else a fact or a note. `place` names its file and line."""

    place: str
    text: str = field(repr=False)
    role: str | None = None
    at: datetime | None = None
    thread: str | None = field(default=None, repr=False)
    kind: str | None = None
    by_agent: bool = True
    is_in_passing: bool = False  # it is one of our own notes
    until: datetime | None = None
    tags: tuple[str, ...] = field(default=(), repr=False)
    owner: str | None = field(default=None, repr=False)
    namespace: tuple[str, ...] = field(default=(), repr=False)
    as_exported: str = field(default="", repr=False)  # its id and its text, before kept values went back


@dataclass(frozen=True)
class Problem:
    place: str
    why: str


def moment_of(given: Any) -> datetime | None:
    if not given:
        return None
    if isinstance(given, int | float):
        return datetime.fromtimestamp(given / 1000 if given > 1e11 else given, UTC)
    if (moment := datetime.fromisoformat(given)).year not in YEARS:
        return None  # exporters write the year 1 or 9999 for "none"
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
