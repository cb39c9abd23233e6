"""The seam for understanding: a reader, a judge, and what they take and give."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol

from memveil._models.similarity import Similarity
from memveil_redaction import Redacted, Span
from memveil_redaction._interface.redacting import Placeholder
from memveil_retention._interface.records import FactAttributes, Record, Traits

KINDS = ("constraint", "rule", "procedure", "business", "preference", "personal", "event", "note")  # by importance
BINDING = KINDS[:3]
TAGS = ("health", "religion", "sexuality", "money")


@dataclass(frozen=True)
class Claim:
    """`keep` holds the values that the user asked us to keep; a value that is only mentioned is not among them."""

    text: Redacted
    kind: str
    keep: frozenset[Placeholder]
    quote: Redacted | None = None  # where the text is not one piece of the message


class LiveMessage(NamedTuple):
    id: str | None
    text: str


@dataclass(frozen=True, repr=False)
class Quote:
    """`text` is the statement, and `words` is what of it stands in the message. All of it is not yet redacted."""

    text: str
    words: str
    message: str
    message_id: str | None
    is_asked_for: bool  # so that its values are kept too


class Exchange(NamedTuple):
    """A user's entry, with the reply that it follows."""

    entry: Record
    after: Record | None


class Signal(Enum):
    """What a text may be or do."""

    YES = auto()
    NEGATION = auto()
    CHANGE = auto()  # it says that something has changed
    PAST_EVENT = auto()
    ABOUT_ITS_WRITER = auto()
    BROAD_QUESTION = auto()  # as "what have we talked about?"
    ASKS_FOR_A_REPLY = auto()  # as "what did you recommend?"
    STOP_REMEMBERING = auto()


class Relation(Enum):
    SAME = auto()
    REPLACES = auto()
    RIVAL = auto()  # they are alike, but must never be one fact
    UNRELATED = auto()


class Stated(Protocol):
    """One statement. Those of one `version` of a fact say the same."""

    @property
    def record(self) -> Record: ...
    @property
    def traits(self) -> Traits: ...
    @property
    def version(self) -> str: ...


class KnownFact(Protocol):
    @property
    def statements(self) -> Sequence[Stated]: ...
    @property
    def holds(self) -> Stated: ...
    @property
    def wording(self) -> Stated: ...
    @property
    def is_core(self) -> bool: ...


class Verdict(NamedTuple):
    """How a new statement stands to a fact, and the version of that fact which it would be of."""

    fact: KnownFact
    relation: Relation
    version: str


@dataclass(frozen=True)
class Finding:
    """A statement that a closer reading found. A reader that also judges names the fact that it is about."""

    entry: Record
    claim: Claim
    attributes: FactAttributes
    sources: Sequence[str]
    about: tuple[KnownFact, Relation] | None


class Reader(Protocol):
    """Finds what a user states and asks for. Only `read_closely` may be slow or call a model outside the process."""

    def claims(self, message: Redacted, kept: Callable[[], Iterable[Stated]] = tuple) -> list[Claim]:
        """What a message surely states. `kept` gives the statements whose values the user asked us to keep."""

    def as_claim(self, text: Redacted) -> Claim:
        """A text that the app says is a fact, whole."""

    def read_closely(
        self, batch: Sequence[Exchange], facts: Sequence[KnownFact], similarity: Similarity, redact: Redact
    ) -> list[Finding | None]:
        """What `claims` has missed. Each is checked against the user's own words, and None is one that failed."""

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        """How many of these `read_closely` takes at once."""

    def traits(self, text: str, kind: str) -> Traits:
        """Of one statement."""

    def end_of(self, text: str, kind: str, said: datetime) -> datetime | None:
        """When a statement stops holding, if it is for a time only."""

    def tags(self, text: str) -> tuple[str, ...]:
        """The sensitive matters in any text."""

    def shows(self, text: str, signal: Signal) -> bool: ...

    def stated_parts(self, message: Redacted) -> str:
        """The message with all that is asked, supposed, quoted or pasted blanked out, at the same offsets."""

    def rules(self, message: str) -> list[str]:
        """The rules and constraints in a live message, word for word."""

    def asks_to_erase(self, words: str, reply_before: str) -> bool: ...

    def asks_to_forget(self, words: str, what: str) -> bool: ...

    def quote(self, said: Sequence[LiveMessage], quoted: str) -> Quote | None:
        """The user's own words for what a model quotes."""

    def pointed_at(self, said: Sequence[LiveMessage], find: Callable[[str], Sequence[Span]]) -> Quote | None:
        """For "remember my address" with no address in it: the one that the user gave earlier."""


class Judge(Protocol):
    """Says how a new statement stands to earlier ones. Its verdicts are stored, and facts are a fold over them."""

    def judge(self, new: Stated, facts: Sequence[KnownFact]) -> list[Verdict]:
        """The facts that it repeats or replaces, the likeliest first. They are of one scope and speaker."""

    def are_one(self, fact: KnownFact, version: str, other: Verdict) -> bool:
        """Whether a statement that has joined one fact, as this version, shows that another is the same fact."""


Redact = Callable[[Sequence[str]], Sequence[Redacted]]  # for a reader's own wordings
