"""Writes the statements that have no turn: one that the app gives, or that the user asked us to keep."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from memveil._services.arrivals import Arrival, Arrivals, Known, draft_of
from memveil._services.curating import keep_together, known_fact
from memveil._settings import Settings
from memveil._understanding.protocols import Claim, Quote
from memveil._understanding.selection import judge_for
from memveil_redaction import DetectorError, InputError, Redacted
from memveil_redaction._interface.redacting import RawText, Redaction
from memveil_retention._interface.records import (
    Erased,
    FactAttributes,
    Origin,
    Record,
    RecordCache,
    Subject,
    Traits,
)

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store, Transaction

LONGEST_FACT = 1000


def write_fact(
    store: Store,
    settings: Settings,
    subject: Subject,
    text: str,
    *,
    attributes: FactAttributes | None = None,
    replacing: str | None = None,
    pending: bool = False,
    apart: bool = False,
    tags: tuple[str, ...] = (),
    also: Callable[[Transaction, str], None] = lambda *_: None,
) -> Record:
    """Write a statement that has no entry. With `replacing`, it is the new version of that fact.

    With `apart` it joins no fact that is there. `also` adds to the same transaction.
    """
    if not isinstance(text, str) or not text.strip() or len(text) > LONGEST_FACT:
        raise InputError(f"A fact must have 1 to {LONGEST_FACT:,} characters. Split a longer text into several facts.")
    redaction = settings.redactor.redact_turn([RawText(text.strip())], [store.placeholders_of(subject)])
    with store.read(subject) as cache:
        known, origin = Known.of(cache, redaction), Origin(store.now(), scope=settings.scope, tags=tags)
        old = None if replacing is None else known_fact(cache, replacing, settings.scope)
    redacted = redaction.texts[0]
    if old:  # an edit keeps the meaning of the placeholders that it leaves in place
        redacted = redacted.refer(old.text.placeholders)
        origin = replace(
            origin,
            at=max(origin.at, old.holds.record.header.at),
            scope=old.holds.voice.scope,
            tags=old.holds.record.content.tags,
        )
        attributes = FactAttributes(by_agent=old.holds.voice.by_agent, until=old.until if old.at(origin.at) else None)
    if not (draft := draft_of(claim_for(redacted, origin.at, settings), (), settings, attributes)):
        raise InputError(
            "This fact is about a matter that the app drops, so it was not stored. See Memory(sensitive=…)."
        )
    if old:
        kind = old.kind if draft.kind == "note" else draft.kind
        draft = replace(draft, kind=kind, restates=old.id, agrees=draft.id, status="pinned" if old.is_pinned else None)
    elif apart:
        draft = replace(draft, restates=draft.id, agrees=draft.id)
    arrival = Arrival(replace(draft, status="pending") if pending else draft, origin)
    arrivals = Arrivals(known, [arrival], settings, judge_for(is_thorough=False))
    with store.transaction(subject) as transaction:
        if old:
            transaction.is_a_correction = True
            keep_together(transaction, known_fact(transaction.cache, old.id, settings.scope))
        transaction.await_consolidation()
        (written,) = arrivals.write(transaction, redaction)
        also(transaction, written.id)
        return written


def claim_for(text: Redacted, at: datetime, settings: Settings) -> Claim:
    """With no model a fact is still kept, unless the app needs to know whether it is sensitive."""
    try:
        return settings.reader.as_claim(text, at)
    except DetectorError:
        if settings.sensitive != "keep":
            raise
        return Claim(text=text, kind="note", traits=Traits())


def write_quote(
    store: Store, settings: Settings, subject: Subject, quote: Quote, thread: str | None, tags: tuple[str, ...]
) -> None:
    """Write the user's words from a live message, which is its source. Raises `Erased` if that was forgotten."""
    redaction = settings.redactor.redact_turn(texts_of(quote), [store.placeholders_of(subject)])
    origin = Origin(store.now(), thread, settings.scope, tags)
    drafts = quoted(subject, settings, quote, redaction, origin)
    with store.read(subject) as cache:
        known = Known.of(cache, redaction)
    arrivals = Arrivals(known, drafts, settings, judge_for(is_thorough=False))
    with store.transaction(subject) as transaction:
        if is_forgotten(transaction.cache, quote, origin):
            raise Erased
        arrivals.write(transaction, redaction, (source for draft, _ in drafts for source in draft.sources))
        transaction.await_consolidation()


def texts_of(quote: Quote) -> list[RawText]:
    """With its message, which may tell what a value in it is."""
    return [RawText(quote.text), RawText(quote.words), RawText(quote.message)]


def quoted(subject: Subject, settings: Settings, quote: Quote, redaction: Redaction, origin: Origin) -> list[Arrival]:
    """The redaction ends with `texts_of(quote)`. There is none if the app drops what it is about."""
    text, words, _ = redaction.texts[-3:]
    claim = replace(claim_for(text, origin.at, settings), quote=None if words == text else words)
    claim = replace(claim, keep=frozenset(text.placeholders)) if quote.is_asked_for else claim
    draft = draft_of(claim, [*map(subject.entry_id, _marks(subject, quote, origin))], settings)
    return [Arrival(draft, origin)] if draft else []


def is_forgotten(cache: RecordCache, quote: Quote, origin: Origin) -> bool:
    marks = _marks(cache.subject, quote, origin)
    return any(mark in cache.forgotten or cache.subject.entry_id(mark) in cache.forgotten for mark in marks)


def _marks(subject: Subject, quote: Quote, origin: Origin) -> list[str]:
    return [subject.message_mark(origin.scope, origin.thread, quote.message_id)] if quote.message_id else []
