"""Has the reader read the user's entries: at their flush, or later if they were missed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from memveil._records.facts.index import FactIndex
from memveil._records.journal import Conversation, Conversations, conversation_of
from memveil._records.notes import NoteIndex
from memveil._records.statement import Statement
from memveil._services.arrivals import Arrival, Arrivals, Known, draft_of
from memveil._settings import Settings
from memveil._text.words import terms_with_meaning
from memveil._understanding.protocols import Before, Exchange, Said
from memveil._understanding.selection import judge_for
from memveil_retention._interface.records import Origin, Record, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_BATCH = 50  # entries


def after(before: Before, role: str, said: Said) -> Before:
    """The turn before the next message."""
    return Before(said) if role == "user" else before._replace(assistant=said) if role == "assistant" else before


def turn_before(cache: RecordCache, conversation: Conversation, position: int) -> Before:
    before = Before()
    for entry in filter(cache.is_live, cache.index(Conversations).turn_before(conversation, position)):
        before = after(before, entry.content.kind, Said(entry.id, entry.content.text))
    return before


def exchanges(cache: RecordCache, entries: Iterable[Record]) -> list[Exchange]:
    own = (each for each in entries if each.content.kind == "user" and cache.is_live(each))
    return [Exchange(each, turn_before(cache, conversation_of(each), each.header.position)) for each in own]


def arrivals_in(said: Said, before: Before, origin: Origin, settings: Settings) -> Iterator[Arrival]:
    for claim in settings.reader.claims(said.text, before, origin.at):
        if draft := draft_of(claim, [said.id], settings):
            yield Arrival(draft, origin)


def stated_in(cache: RecordCache, entry: str) -> list[Statement]:
    facts, notes = cache.index(FactIndex), cache.index(NoteIndex)
    return [
        *(facts.statements[id_] for id_ in facts.made_from.get(entry, ())),
        *(notes.notes[id_] for id_ in notes.made_from.get(entry, ())),
    ]


def origin_of(entry: Record) -> Origin:
    return Origin(entry.header.at, entry.content.thread, entry.content.scope, entry.content.tags)


def read_again(store: Store, settings: Settings, subject: Callable[[], Subject], goes_on: Callable[[], bool]) -> None:
    """Read the entries from the counter `unread` on. Only what they have not yet given is added."""
    while (current := subject()).counters["unread"] and goes_on():
        with store.read(current) as cache:
            entries = cache.index(Conversations).after(current.counters["unread"] - 1, _BATCH)
            said = [(each, [e.terms for e in stated_in(cache, each.entry.id)]) for each in exchanges(cache, entries)]
            known = Known.of(cache)
            used = [cache.records[each.id] for exchange, _ in said for each in exchange.before if each]
        found = (
            Arrival(replace(draft, position=entry.header.position), origin)
            for (entry, before), stated in said
            for draft, origin in arrivals_in(Said(entry.id, entry.content.text), before, origin_of(entry), settings)
            if not terms_with_meaning(draft.text.text) <= frozenset().union(*stated)
        )
        arrivals = Arrivals(known, found, settings, judge_for(is_thorough=False), most_verdicts=math.inf)
        with store.transaction(current, "consolidate") as transaction:
            is_ours = transaction.counters["unread"] == current.counters["unread"]
            if is_ours and transaction.cache.still_has([*used, *(exchange.entry for exchange, _ in said)]):
                arrivals.write(transaction, None)
                transaction.counters["unread"] = entries[-1].header.position + 1 if entries else 0
