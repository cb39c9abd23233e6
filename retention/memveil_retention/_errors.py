"""What can go wrong with a store."""

from memveil_redaction import MemveilError


class StoreError(MemveilError):
    """The store can't be opened, read or written. A write that raises this is stored whole or not at all."""


class Unavailable(StoreError):
    """A database is down, full, locked or damaged."""


class MasterKeyError(StoreError):
    """The master key is missing, malformed, or not the one that the store was made with."""


class Altered(StoreError):
    """One subject's or thread's keys do not open. The rest of the store may be sound."""


class Erased(Exception):
    """The subject that some work began with is gone. The work is dropped; apps never see this."""


class NotRemembered(Erased):
    """The user has paused their memory, or has not opted in. The write is dropped."""


class OnHold(StoreError):
    def __init__(self) -> None:
        super().__init__("This user is under a legal hold, so nothing of theirs can be deleted. Release it first.")


class Overtaken(Exception):
    """The subject was written to since it was read."""
