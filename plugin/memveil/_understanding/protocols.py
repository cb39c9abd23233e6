"""The seam for understanding: a reader, a judge, and what they take and give."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol

from memveil_redaction import Redacted, Span
from memveil_redaction._interface.redacting import Placeholder
from memveil_retention._interface.records import Record, Traits

KINDS = ("constraint", "rule", "procedure", "business", "preference", "personal", "event", "note")  # by importance
BINDING = KINDS[:3]
# The special categories of GDPR articles 9 and 10, and of PIPL article 28.
TAGS = (
    *("health", "religion", "sexuality", "money", "ethnicity", "politics", "union", "genetics", "biometrics"),
    *("criminal", "immigration", "whereabouts", "children"),
)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A fact or a note, as the reader found it. A value that is only mentioned is in neither `keep` nor `contacts`."""

    text: Redacted
    kind: str
    traits: Traits
    is_a_note: bool = False
    until: datetime | None = None
    keep: frozenset[Placeholder] = frozenset()  # what the user asked us to keep, their own name, and a favourite's
    contacts: frozenset[Placeholder] = frozenset()  # what they introduced for someone else
    quote: Redacted | None = None  # its words in the message, where the text has others too
    borrows_from: tuple[str, ...] = ()  # the other entries whose words are in the text


class Said(NamedTuple):
    """An entry that is stored, or is about to be."""

    id: str
    text: Redacted


class Before(NamedTuple):
    """The turn before a message, in its thread."""

    user: Said | None = None
    assistant: Said | None = None


class Exchange(NamedTuple):
    entry: Record
    before: Before


@dataclass(frozen=True)
class Gist:
    """What any text is about. The weights of its topics add up to 1 at most."""

    topics: Mapping[str, float] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    is_broad: bool = False  # as "what have we talked about?"
    asks_for_a_reply: bool = False  # as "what did you recommend?"
    tells_of_a_change: bool = False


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


class Relation(Enum):
    """How a later statement stands to an earlier one. Only the first three are sure."""

    SAME = auto()
    REPLACES = auto()
    ENDS = auto()
    MAY_UPDATE = auto()
    UNRELATED = auto()


class Stated(Protocol):
    """A statement of a fact, or a note."""

    @property
    def record(self) -> Record: ...
    @property
    def traits(self) -> Traits: ...
    @property
    def text(self) -> str: ...
    @property
    def terms(self) -> frozenset[str]: ...
    @property
    def words(self) -> str:
        """Its text, less what it has taken in from the turn before."""


@dataclass(frozen=True)
class Finding:
    """A statement that a closer reading found. A reader that also judges names the statement that it is about."""

    entry: Record
    claim: Claim
    about: tuple[Stated, Relation] | None


class Reader(Protocol):
    """Finds what a user states and asks for. Only `read_closely` may call a model outside the process.

    A method that needs the embedded model raises `DetectorError` if that can't be loaded.
    """

    def claims(self, message: Redacted, before: Before, at: datetime) -> list[Claim]:
        """The facts and notes in a user's message."""

    def as_claim(self, text: Redacted, at: datetime) -> Claim:
        """A text that the app says is a fact, whole."""

    def read_closely(self, batch: Sequence[Exchange], facts: Sequence[Stated], redact: Redact) -> list[Finding | None]:
        """What `claims` has missed. Each is checked against the user's own words, and None is one that failed."""

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        """How many of these `read_closely` takes at once."""

    def gist(self, text: str) -> Gist: ...

    def stated_parts(self, message: Redacted) -> str:
        """The message with all that is asked, supposed, quoted or pasted blanked out, at the same offsets."""

    def rules(self, message: str) -> list[tuple[str, bool]]:
        """The rules and constraints in a live message, word for word, and whether each is for a time only."""

    def asks_to_erase(self, words: str, reply_before: str) -> bool: ...

    def asks_to_forget(self, words: str, what: str) -> bool: ...

    def asks_to_stop(self, words: str) -> bool: ...

    def is_assent(self, words: str) -> bool: ...

    def quote(self, said: Sequence[LiveMessage], quoted: str) -> Quote | None:
        """The user's own words for what a model quotes."""

    def pointed_at(self, said: Sequence[LiveMessage], find: Callable[[str], Sequence[Span]]) -> Quote | None:
        """For "remember my address" with no address in it: the one that the user gave earlier."""


class Judge(Protocol):
    """Says how statements stand to earlier ones. Its verdicts are stored, and facts are a fold over them."""

    def candidates(self, new: Stated, others: Sequence[Stated]) -> list[Stated]:
        """The few that are worth a verdict, the likeliest first. `others` are in the order of their writing."""

    def judge(self, new: Stated, candidates: Sequence[Stated]) -> list[Relation]:
        """For each candidate, how the later of the two stands to the earlier."""


Redact = Callable[[Sequence[str]], Sequence[Redacted]]  # for a reader's own wordings
