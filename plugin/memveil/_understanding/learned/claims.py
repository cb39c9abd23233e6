"""Makes a claim of some words of a reading: their kind and traits, their dates, and the values to keep."""

import base64
from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np

from memveil._models.embedding import Column, embedded, packed, unit
from memveil._text.dates import end_of_validity, period_in
from memveil._text.scripts import normalise_punctuation
from memveil._text.words import terms_with_meaning
from memveil._understanding.learned.reading import Reading, Stretch
from memveil._understanding.protocols import BINDING, TAGS, Claim
from memveil._understanding.requests.keeping import asks_not_to_keep
from memveil_redaction import Redacted
from memveil_redaction._interface.redacting import Placeholder
from memveil_retention._interface.records import Traits

_MAY_BE_SENSITIVE = 0.2  # a missed tag keeps what the app chose to drop
_SURE_ENOUGH_TO_KEEP = 0.7  # a wrong one vaults a value that nobody asked us to keep
_MAY_BE_A_CONTACT = 0.1  # the app has asked for these, and the sentence is kept anyway
_NOBODY_ELSE = 0.02
_LONG_AGO = timedelta(300)  # a day with no year is then rather the coming one
_CONTACTS = ("PERSON", "PHONE", "EMAIL", "ADDRESS")


def claim_of(text: Redacted, reading: Reading, words: Stretch, at: datetime, *, is_a_note: bool = False) -> Claim:
    """`words` are those of the text that tell something. A note has others beside them."""
    kinds, flags, plain = reading.kinds(words), reading.flags(words), normalise_punctuation(text.text)
    kind, has_happened = max(kinds, key=kinds.__getitem__), flags["past"] > 0.5
    if is_a_note:  # any of its words may be sensitive
        flags |= {tag: max(flags[tag], weight) for tag, weight in reading.message_flags(words).items() if tag in TAGS}
    period = period_in(plain, at, ahead=not has_happened) if kinds["event"] > 0.3 or has_happened else None
    if period and period.is_on_calendar and period.end - period.start <= timedelta(1) and at - period.end > _LONG_AGO:
        period = period_in(plain, at, ahead=True) or period  # "they moved it to 26 March" is told as past
        has_happened = period.end <= at
    until = None
    if period and kind == "event" and not has_happened:
        until = period.end if period.end > at else None
    elif kind == "rule" or flags["temporary"] > (0.1 if kind in BINDING else 0.4):
        until = end_of_validity(plain, at)
    traits = Traits(
        meaning=meaning_of(text.text),
        topics=reading.topics(words),
        fullness=len(terms_with_meaning(text.text)),
        tags=tags_among(flags),
        days=period and (f"{period.start:%Y-%m-%d}", f"{period.end - timedelta(seconds=1):%Y-%m-%d}"),
        is_in_passing=is_a_note,
        is_safety=flags["safety"] > 0.5,
        is_of_another=flags["other"] > 0.5,
        leans=flags["leans"] > 0.5,
        has_happened=has_happened,
        tells_of_a_change=max(flags["change"], flags["ends"]) > 0.5,
        tells_of_an_end=flags["ends"] > 0.4,
    )
    values = [] if asks_not_to_keep(text.text) else text.placeholders
    is_introduced = max(flags["contact"], flags["other"] / 3) > max(_MAY_BE_A_CONTACT, flags["idol"], flags["leans"])
    contacts = frozenset(each for each in values if each.type in _CONTACTS and is_introduced)
    keep = frozenset(values) if kinds["rule"] > _SURE_ENOUGH_TO_KEEP and not is_a_note else _names(values, kind, flags)
    return Claim(text=text, kind=kind, traits=traits, is_a_note=is_a_note, until=until, keep=keep, contacts=contacts)


def tags_among(flags: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(tag for tag in TAGS if flags[tag] > _MAY_BE_SENSITIVE)


def meaning_of(text: str) -> str:
    return base64.b64encode(packed(embedded([text])).tobytes()).decode()


def vectors_of(traits: list[Traits]) -> Column:
    """A statement that was stored while there was no model has none, and is near to nothing."""
    rows = [base64.b64decode(each.meaning) for each in traits]
    width = max(1, *map(len, rows))
    return unit(np.frombuffer(b"".join(row.ljust(width, b"\0") for row in rows), np.int8).reshape(-1, width))


def _names(values: list[Placeholder], kind: str, flags: Mapping[str, float]) -> frozenset[Placeholder]:
    """The user's own, or those of the artists whom they like. The fact is nothing without them."""
    names = [each for each in values if each.type == "PERSON"]
    if flags["contact"] > max(flags["idol"], flags["name"]):
        return frozenset()
    is_an_idol = flags["idol"] > (_SURE_ENOUGH_TO_KEEP if kind != "preference" else max(0.2, 3 * flags["other"]))
    of_the_user = 2 if max(flags["contact"], flags["other"]) < _NOBODY_ELSE else 1  # "I'm Rosalind, but call me Roz"
    return frozenset(names if is_an_idol else names[: of_the_user * (flags["name"] > _SURE_ENOUGH_TO_KEEP)])
