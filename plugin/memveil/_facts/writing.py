"""Writes a statement that no cue found in a turn: one that the app gives, or that the user asked us to keep."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from memveil._facts.curate import keep_together, known_fact
from memveil._facts.drafts import draft_of
from memveil._facts.extract import as_claim
from memveil._facts.quotes import Quote
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_redaction._engine import RawText
from memveil_retention._errors import Erased
from memveil_retention._model.record import FactAttributes, Record
from memveil_retention._model.subject import Subject
from memveil_retention._records.gate import Origin

if TYPE_CHECKING:
    from memveil_retention._records.transaction import Transaction
    from memveil_retention._store import Store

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
        if not (draft := draft_of(as_claim(redacted), (), origin.at, settings, attributes)):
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
    # With its message, which may tell what a value in it is.
    passages = [RawText(quote.text), RawText(quote.words), RawText(quote.message)]
    redaction = settings.redactor.redact_turn(passages, [store.placeholders_of(subject)])
    text, words, _ = redaction.texts
    claim = replace(as_claim(text), quote=None if words == text else words)
    claim = replace(claim, keep=frozenset(text.placeholders)) if quote.is_asked_for else claim
    marks = [subject.message_mark(settings.scope, thread, quote.message_id)] if quote.message_id else []
    with store.transaction(subject) as transaction:
        if any(
            mark in transaction.cache.forgotten or subject.entry_id(mark) in transaction.cache.forgotten
            for mark in marks
        ):
            raise Erased
        origin = Origin(store.now(), thread, settings.scope)
        if draft := draft_of(claim, [*map(subject.entry_id, marks)], origin.at, settings):
            transaction.gate.admit([draft], redaction, origin)
            transaction.await_consolidation()
