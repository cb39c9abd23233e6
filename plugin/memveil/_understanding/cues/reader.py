"""The reader that needs no LLM: cues at the flush, and the sentence model for what they have left."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime

from memveil._models.similarity import Similarity
from memveil._text import LANGUAGES
from memveil._text.dates import end_of_validity
from memveil._text.scripts import normalise_punctuation, plain
from memveil._text.words import fingerprints
from memveil._understanding.cues import CUES, by_meaning, claims, quotes, requests
from memveil._understanding.cues.contacts import keeping_its_successor
from memveil._understanding.cues.proposals import grounded
from memveil._understanding.cues.reading import read
from memveil._understanding.protocols import BINDING, TAGS, Claim, Exchange, Finding, KnownFact, Redact, Signal, Stated
from memveil_redaction import Redacted
from memveil_retention._interface.records import Traits

_SIGNALS = {
    Signal.NEGATION: "negation",
    Signal.CHANGE: "change",
    Signal.PAST_EVENT: "happened",
    Signal.ABOUT_ITS_WRITER: "about_the_writer",
    Signal.BROAD_QUESTION: "broad",
    Signal.ASKS_FOR_A_REPLY: "asks_for_a_reply",
}


class CueReader:
    as_claim = staticmethod(claims.as_claim)
    stated_parts = staticmethod(claims.stated_parts)
    rules = staticmethod(claims.binding_parts)
    asks_to_erase = staticmethod(requests.asks_to_erase)
    asks_to_forget = staticmethod(requests.asks_to_forget)
    quote = staticmethod(quotes.find_quote)
    pointed_at = staticmethod(quotes.pointed_at)

    def claims(self, message: Redacted, kept: Callable[[], Iterable[Stated]] = tuple) -> list[Claim]:
        found = claims.extract(message)
        return [keeping_its_successor(claim, kept()) if claim.text.placeholders else claim for claim in found]

    def read_closely(
        self, batch: Sequence[Exchange], facts: Sequence[KnownFact], similarity: Similarity, redact: Redact
    ) -> list[Finding | None]:
        return grounded([*by_meaning.propose(batch, similarity)], redact)

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        return len(waiting)

    def traits(self, text: str, kind: str) -> Traits:
        reading, limit = (
            read(text, kind),
            LANGUAGES.cue("temporary", "[ ,]*{}[ ,]*").search(normalise_punctuation(text)),
        )
        name = reading.topic[0] if type(reading.topic) is tuple else reading.topic
        return Traits(
            topic=_digest(reading.topic),
            value=_digest(reading.value) if reading.value else "",
            slot=(name if isinstance(name, str) else "") if reading.is_slot else None,
            terms=fingerprints(reading.terms),
            former_terms=fingerprints(reading.former),
            tags=self.tags(text),
            time_limit=limit.span() if limit else None,
            is_negated=reading.negated,
            is_safety=reading.is_safety,
            retires=reading.retires,
            tells_of_a_change=reading.changes,
            has_happened=self.shows(text, Signal.PAST_EVENT),
            has_a_reason=bool(CUES.cue("reason").search(text)),
        )

    def end_of(self, text: str, kind: str, said: datetime) -> datetime | None:
        # "I moved this week" lasts, and "I'm in Rome this week" does not.
        is_done = kind not in BINDING and (self.shows(text, Signal.PAST_EVENT) or self.shows(text, Signal.CHANGE))
        return None if is_done else end_of_validity(normalise_punctuation(text), said)

    def tags(self, text: str) -> tuple[str, ...]:
        text = plain(text)
        return tuple(tag for tag in TAGS if CUES.cue(f"sensitive_{tag}").search(text))

    def shows(self, text: str, signal: Signal) -> bool:
        if signal in _SIGNALS:
            return any(map(CUES.cue(_SIGNALS[signal]).search, {text, plain(text)}))
        return requests.is_assent(text) if signal is Signal.YES else requests.asks_to_stop(text)


def _digest(value: Hashable) -> str:
    """The same in every process, in whatever order a set holds its members."""
    if isinstance(value, tuple | frozenset):
        parts = [*map(_digest, value)]
        value = repr(sorted(parts)) if isinstance(value, frozenset) else " ".join(parts)
    return hashlib.blake2b(ascii(value).encode(), digest_size=8).hexdigest()
