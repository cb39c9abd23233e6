"""Drafts statements, and writes those that have no turn: one that the app gives, or that the user asked us to keep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from memveil._services.curating import keep_together, known_fact
from memveil._settings import Settings
from memveil._understanding.protocols import Claim, Quote
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import RawText, Redaction
from memveil_retention._interface.records import Draft, Erased, FactAttributes, Origin, Record, Subject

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
    also: Callable[[Transaction, str], None] = lambda *_: None,
) -> Record:
    """Write a statement that has no entry. With `replacing`, it is the new version of that fact.

    With `apart` it joins no fact that is there. `also` adds to the same transaction.
    """
    if not isinstance(text, str) or not text.strip() or len(text) > LONGEST_FACT:
        raise InputError(f"A fact is a text of 1 to {LONGEST_FACT} characters. Use record() for longer ones.")
    redaction = settings.redactor.redact_turn([RawText(text.strip())], [store.placeholders_of(subject)])
    with store.transaction(subject) as transaction:
        redacted, origin = redaction.texts[0], Origin(store.now(), scope=settings.scope)
        old = None if replacing is None else known_fact(transaction.cache, replacing, settings.scope)
        if old:  # an edit keeps the meaning of the placeholders that it leaves in place
            redacted = redacted.refer(old.text.placeholders)
            origin = replace(origin, at=max(origin.at, old.holds.record.header.at), scope=old.holds.voice[0])
            attributes = FactAttributes(by_agent=old.holds.voice[1], until=old.until)
        if not (draft := draft_of(settings.reader.as_claim(redacted), (), origin.at, settings, attributes)):
            raise InputError("This fact is about a matter that Memory(sensitive=…) drops. It was not stored.")
        if old:
            keep_together(transaction, old)
            kind = old.kind if draft.kind == "note" else draft.kind
            draft = replace(
                draft, kind=kind, restates=old.id, agrees=draft.id, status="pinned" if old.is_pinned else None
            )
        elif apart:
            draft = replace(draft, restates=draft.id, agrees=draft.id)
        transaction.await_consolidation()
        (written,) = transaction.gate.admit([replace(draft, status="pending") if pending else draft], redaction, origin)
        also(transaction, written.id)
        return written


def write_quote(store: Store, settings: Settings, subject: Subject, quote: Quote, thread: str | None) -> None:
    """Write the user's words from a live message, which is its source. Raises `Erased` if that was forgotten."""
    redaction = settings.redactor.redact_turn(texts_of(quote), [store.placeholders_of(subject)])
    with store.transaction(subject) as transaction:
        origin = Origin(store.now(), thread, settings.scope)
        if not admit_quote(transaction, settings, quote, redaction, origin):
            raise Erased


def texts_of(quote: Quote) -> list[RawText]:
    """With its message, which may tell what a value in it is."""
    return [RawText(quote.text), RawText(quote.words), RawText(quote.message)]


def admit_quote(
    transaction: Transaction, settings: Settings, quote: Quote, redaction: Redaction, origin: Origin
) -> bool:
    """The redaction ends with `texts_of(quote)`. Returns False if its message was forgotten."""
    (text, words, _), subject, forgotten = redaction.texts[-3:], transaction.cache.subject, transaction.cache.forgotten
    marks = [subject.message_mark(origin.scope, origin.thread, quote.message_id)] if quote.message_id else []
    if any(mark in forgotten or subject.entry_id(mark) in forgotten for mark in marks):
        return False
    claim = replace(settings.reader.as_claim(text), quote=None if words == text else words)
    claim = replace(claim, keep=frozenset(text.placeholders)) if quote.is_asked_for else claim
    if draft := draft_of(claim, [*map(subject.entry_id, marks)], origin.at, settings):
        transaction.gate.admit([draft], redaction, origin)
        transaction.await_consolidation()
    return True


def draft_of(
    claim: Claim, sources: Sequence[str], at: datetime, settings: Settings, attributes: FactAttributes | None = None
) -> Draft | None:
    """None if the app has chosen to drop what it is about."""
    attributes = attributes or FactAttributes(quote=claim.quote)
    if (handling := settings.handling(claim.text.text)) == "drop":
        return None
    if not attributes.until and not attributes.by_agent:
        until = settings.reader.end_of((attributes.quote or claim.text).text, claim.kind, at)
        attributes = replace(attributes, until=until)
    return Draft(
        layer="fact",
        text=claim.text,
        kind=claim.kind,
        sources=tuple(sources),
        keep=claim.keep if settings.keep_requested else frozenset(),
        attributes=attributes,
        status="pending" if handling == "ask" else None,
    )
