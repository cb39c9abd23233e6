"""What a store says about itself. None of it holds content or a user id."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class AuditEvent:
    """`alias` stands for the user. It comes from a key of theirs, so nothing links it to them once they are erased."""

    number: int
    at: datetime
    event: str
    alias: str | None
    counts: Mapping[str, int]


@dataclass(frozen=True)
class Verification:
    """`unreadable` holds the ids of records that were altered, moved or lost."""

    audit_breaks_at: int | None
    unreadable: tuple[str, ...]

    @property
    def sound(self) -> bool:
        """Whether nothing is amiss."""
        return self.audit_breaks_at is None and not self.unreadable


@dataclass(frozen=True, kw_only=True)
class Job:
    """A consolidation that is queued, running or parked. `subject` is a user's random id."""

    subject: str
    due: datetime
    attempts: int
    parked: bool
    error: str | None
