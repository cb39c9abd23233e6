"""What an app chose, checked once and shared by every part."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, get_args

from pydantic import BaseModel

from memveil._understanding.protocols import TAGS, Reader
from memveil_redaction import DetectorError, InputError
from memveil_redaction._interface.redacting import Engine

if TYPE_CHECKING:
    from memveil._models.embedding import Embedding
    from memveil._models.llm import Llm

LEAST_BUDGET = 300
MESSAGE_EXCERPT_BYTES = 8000
_LEAST_EXCERPT = 1000

Retry = Literal["safe", "confirm", "never"]
Handling = Literal["keep", "ask", "drop"]
Check = Callable[[Mapping[Any, Sequence[Any]]], str | Iterable[str] | None]


@dataclass(frozen=True, kw_only=True)
class Throttle:
    """When a user's new turns are consolidated in the background.

    That is after `turns` turns that hold `lines` journal lines, or once the user has been `idle`, or when their
    resident facts pass their bounds; and at most `runs_a_day` times a day.
    """

    turns: int = 8
    lines: int = 120
    runs_a_day: int = 5
    idle: timedelta | None = timedelta(minutes=30)

    def __post_init__(self) -> None:
        if not all(isinstance(count, int) and count >= 0 for count in (self.turns, self.lines, self.runs_a_day)):
            raise InputError("A Throttle's turns, lines and runs_a_day are whole numbers of 0 or more.")
        if self.idle is not None and not (isinstance(self.idle, timedelta) and self.idle > timedelta()):
            raise InputError("A Throttle's idle is a timedelta above zero, or None.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    redactor: Engine
    scope: str | None
    messages_key: str
    budget: int
    tool_excerpts: Mapping[str, int]
    tool_retries: Mapping[str, Retry]
    keep_requested: bool
    keep_contacts: bool
    notes: bool | None
    attachments: bool | Mapping[str, Callable[[bytes], str]]
    on_outage: Literal["raise", "skip"]
    message_excerpt: int | None
    throttle: Throttle
    sensitive: Handling | Mapping[str, Handling]
    window: int | None
    llm: "Llm | None"
    reader: Reader
    embedding: "Embedding | None"
    reranker: str | None
    links: bool
    tree: bool
    cards: Sequence[type[BaseModel]]
    checks: Sequence[Check]

    def __post_init__(self) -> None:
        if self.scope is not None and not (isinstance(self.scope, str) and self.scope):
            raise InputError("scope= takes an agent's name, or None for records that every agent reads.")
        if not isinstance(self.budget, int) or self.budget < LEAST_BUDGET:
            raise InputError(f"budget= takes a number of tokens, at least {LEAST_BUDGET}.")
        sizes = self.tool_excerpts.values() if isinstance(self.tool_excerpts, Mapping) else [None]
        if not all(isinstance(size, int) and size >= 0 for size in sizes):
            raise InputError("tool_excerpts= maps a tool's name to a number of bytes, as in {'search': 8000}.")
        if not isinstance(self.tool_retries, Mapping) or any(
            each not in get_args(Retry) for each in self.tool_retries.values()
        ):
            raise InputError(f"tool_retries= maps a tool's name to one of: {', '.join(get_args(Retry))}.")
        if not isinstance(self.notes, bool | None) or not isinstance(self.keep_contacts, bool):
            raise InputError("notes= takes True, False or None, and keep_contacts= takes True or False.")
        if not isinstance(self.attachments, bool | Mapping) or not all(map(callable, self.readers.values())):
            raise InputError("attachments= takes True, False, or readers by media type, as in {'audio/*': transcribe}.")
        if self.on_outage not in ("raise", "skip"):
            raise InputError("on_outage= takes 'raise' or 'skip'.")
        if (size := self.message_excerpt) is not None and not (isinstance(size, int) and size >= _LEAST_EXCERPT):
            raise InputError(f"message_excerpt= takes a number of bytes, at least {_LEAST_EXCERPT}, or None.")
        if not isinstance(self.throttle, Throttle):
            raise InputError("throttle= takes a Throttle, as in Throttle(turns=4, lines=40).")
        if self.window is not None and not (isinstance(self.window, int) and self.window >= LEAST_BUDGET):
            raise InputError(f"window= takes a number of tokens, at least {LEAST_BUDGET}, or None.")
        names = {each.__name__ for each in self.cards if isinstance(each, type) and issubclass(each, BaseModel)}
        if len(names) != len(self.cards) or not all(map(callable, self.checks)):
            raise InputError(
                "cards= takes a list of Pydantic models with different names, and checks= one of functions."
            )
        by_tag = self.sensitive if isinstance(self.sensitive, Mapping) else {TAGS[0]: self.sensitive}
        if any(tag not in TAGS or way not in get_args(Handling) for tag, way in by_tag.items()):
            raise InputError(
                f"sensitive= takes one of {', '.join(get_args(Handling))}; or maps any of {', '.join(TAGS)} to one."
            )

    @property
    def readers(self) -> Mapping[str, Callable[[bytes], str]]:
        """The app's own, by media type."""
        return self.attachments if isinstance(self.attachments, Mapping) else {}

    def handling(self, text: str) -> Handling:
        """For any text. With no model to read it, it may be about anything."""
        try:
            return "keep" if self.sensitive == "keep" else self.handling_of(self.reader.gist(text).tags)
        except DetectorError:
            return self.handling_of(TAGS)

    def handling_of(self, tags: Iterable[str]) -> Handling:
        """The strictest of what the app chose for some sensitive matters."""
        chosen = self.sensitive
        ways = [chosen.get(tag, "keep") if isinstance(chosen, Mapping) else chosen for tag in tags]
        return max(ways, key=get_args(Handling).index, default="keep")
