"""What is stored: a header in the key store, and sealed content in the data store."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from memveil_redaction._redacted import Placeholder, Redacted

# A placeholder record maps digests to a number. It has no policy: it goes with the last record that uses it.
Layer = Literal["journal", "summary", "note", "fact", "vault", "item", "document", "card", "change", "placeholder"]
Status = Literal["pinned", "demoted", "pending", "attached"]  # the last for a document that came in a message
STATED = ("fact", "note")  # the layers whose records have traits and links
SEGMENT = 256  # positions
_ATTRIBUTES = "particulars"  # their key in a stored record


class Header(NamedTuple):
    """What the key store knows of a record. No content: random ids, keyed digests, times and sealed traits."""

    id: str
    layer: Layer
    at: datetime
    position: int  # in the order of the subject's writes
    blob: str  # the row of the data store that holds the content
    thread: str | None = None
    mark: str | None = None  # of the message that an entry was made from
    sources: tuple[str, ...] = ()  # it is destroyed with any of these
    uses: tuple[str, ...] = ()  # placeholder and vault records that it keeps alive
    restates: str | None = None  # the fact that it confirms or replaces
    agrees: str | None = None  # the version of that fact which it states
    updated_by: tuple[str, ...] = ()  # later statements and notes that may change it, and so live as long as it does
    replaced_by: str | None = None  # a statement that surely did, and is of another scope or was forgotten
    status: Status | None = None
    used: int = 0  # how many replies have drawn on it
    ttl: timedelta | None = None  # its own time to live, where that is shorter than its layer's
    renewed: datetime | None = None  # its age counts from here, if it was restored or refreshed
    hidden: datetime | None = None  # when it was deleted logically
    traits: bytes | None = None  # a statement's, sealed under its own key

    @property
    def segment(self) -> int:
        """The journal's search index is stored in segments of neighbouring entries."""
        return self.position // SEGMENT


@dataclass(frozen=True, slots=True, kw_only=True)
class Traits:
    """What the reader made of a statement or a note. They are stored, so another reader never changes what is shown.

    They hold numbers, dates and our own words, and none of the user's.
    """

    meaning: str = field(default="", repr=False)  # its sentence vector, by which the judge's candidates are found
    topics: Mapping[str, float] = field(default_factory=dict, hash=False, repr=False)
    fullness: int = 0  # how many of its words carry meaning
    tags: tuple[str, ...] = field(default=(), repr=False)  # its sensitive matters
    days: tuple[str, str] | None = field(default=None, repr=False)  # the first and the last that it is about
    is_safety: bool = False
    is_of_another: bool = False  # it is about one of the user's people or animals
    is_reworded: bool = False  # by `model=`, so that it can be read alone
    is_in_passing: bool = False  # it is a note, or was one until the judge found its fact
    leans: bool = False  # it can't be understood without the turn before it
    has_happened: bool = False
    tells_of_a_change: bool = False
    tells_of_an_end: bool = False
    keeps_no_values: bool = False  # its message asks us not to keep something
    retires: bool = False  # the judge found the fact that it ends
    rules_out: bool = False  # in format 1, "don't call me Sam" joined the fact "call me Alex" and left it standing

    def dump(self) -> bytes:
        filled = {name: value for name in self.__slots__ if (value := getattr(self, name))}
        return json.dumps(filled, separators=(",", ":")).encode()

    @classmethod
    def load(cls, dumped: bytes) -> "Traits":
        filled: dict[str, Any] = {n: tuple(v) if isinstance(v, list) else v for n, v in json.loads(dumped).items()}
        return cls(**filled)


@dataclass(frozen=True, slots=True, kw_only=True)
class FactAttributes:
    """What a statement is, beyond its text."""

    by_agent: bool = False
    retires: bool = False
    until: datetime | None = None
    quote: Redacted | None = None  # the words of its source, where the text rewords them

    def dump(self) -> list[Any]:
        return [self.by_agent, self.retires, self.until and self.until.isoformat(), self.quote and self.quote.dump()]

    @classmethod
    def load(cls, dumped: Sequence[Any]) -> "FactAttributes":
        by_agent, retires, until, quote = dumped
        return cls(
            by_agent=by_agent,
            retires=retires,
            until=until and datetime.fromisoformat(until),
            quote=quote and Redacted._load(quote),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Content:
    """What is sealed under a record's own key."""

    text: Redacted
    kind: str = ""  # an entry's speaker, a fact's kind, or what a summary spans
    thread: str | None = field(default=None, repr=False)
    scope: str | None = None
    tags: tuple[str, ...] = field(default=(), repr=False)  # the app's own labels
    saw: tuple[str, ...] = ()  # the records that were in the prompt of an assistant's entry
    missed: tuple[str, ...] = ()  # optional detectors that failed
    digests: tuple[str, ...] = ()  # of a placeholder's value and its parts, or of an item's namespace and key
    times: tuple[str, ...] = ()  # when an item was created and last updated
    value: str = field(default="", repr=False)  # only in the vault
    attributes: FactAttributes = FactAttributes()

    @property
    def placeholder(self) -> Placeholder:
        """What a placeholder or vault record is about."""
        return self.text.placeholders[0]

    def dump(self) -> bytes:
        filled = {name: value for name in self.__slots__ if (value := getattr(self, name))} | {"text": self.text.dump()}
        if filled.pop("attributes") != FactAttributes():
            filled[_ATTRIBUTES] = self.attributes.dump()
        text = json.dumps(filled, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="surrogatepass")

    @classmethod
    def load(cls, dumped: bytes) -> "Content":
        filled: dict[str, Any] = json.loads(dumped)
        text = Redacted._load(filled.pop("text"))
        rest: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in filled.items()}
        if _ATTRIBUTES in rest:
            rest["attributes"] = FactAttributes.load(rest.pop(_ATTRIBUTES))
        return cls(text=text, **rest)


@dataclass(frozen=True, slots=True)
class Record:
    header: Header
    content: Content
    traits: Traits | None = None

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def order(self) -> tuple[datetime, int]:
        return self.header.at, self.header.position
