"""What an app chose, checked once and shared by every part."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args
from uuid import UUID

from memveil_redaction import InputError, Redactor

_LEAST_BUDGET = 300

Retry = Literal["safe", "confirm", "never"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    redactor: Redactor
    scope: str | None
    messages_key: str
    budget: int
    tool_excerpts: Mapping[str, int]
    tool_retries: Mapping[str, Retry]
    keep_requested: bool

    def __post_init__(self) -> None:
        if not isinstance(self.redactor, Redactor):
            raise InputError("redactor= takes a Redactor. Give it your own detectors with Redactor(detectors=[…]).")
        if self.scope is not None and not (isinstance(self.scope, str) and self.scope):
            raise InputError("scope= takes an agent's name, or None for records that every agent reads.")
        if not isinstance(self.budget, int) or self.budget < _LEAST_BUDGET:
            raise InputError(f"budget= takes a number of tokens, at least {_LEAST_BUDGET}.")
        sizes = self.tool_excerpts.values() if isinstance(self.tool_excerpts, Mapping) else [None]
        if not all(isinstance(size, int) and size >= 0 for size in sizes):
            raise InputError("tool_excerpts= maps a tool's name to a number of bytes, as in {'search': 8000}.")
        if not isinstance(self.tool_retries, Mapping) or any(
            each not in get_args(Retry) for each in self.tool_retries.values()
        ):
            raise InputError(f"tool_retries= maps a tool's name to one of: {', '.join(get_args(Retry))}.")


def identifier(given: object, what: str) -> str:
    """A user's or thread's id as a string, so that 7 and "7" are one user."""
    if isinstance(given, bool) or not isinstance(given, str | int | UUID) or not str(given).strip():
        raise InputError(f"A {what} id is a string that is not empty, an int or a UUID. Pass one.")
    return str(given)
