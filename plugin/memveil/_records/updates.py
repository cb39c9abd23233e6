"""What the user said later that may change a record. Nothing is shown without it."""

from collections.abc import Iterable
from typing import NamedTuple

from memveil._records.facts.index import FactIndex, facts_by_statement
from memveil._records.journal import Conversations
from memveil._records.notes import NoteIndex
from memveil._records.statement import Statement
from memveil_retention._interface.records import Record, RecordCache

_MOST = 6  # the newest


class Updates(NamedTuple):
    later: list[Record]  # statements and notes, oldest first
    is_in_doubt: bool  # one of them was forgotten, or waits for the user's leave


def updates_to(cache: RecordCache, scope: str | None, record: Record) -> Updates:
    """Of a statement, a note or an entry, at any remove."""
    facts, current = cache.index(FactIndex), facts_by_statement(cache, scope)
    found: dict[str, Record] = {}
    waiting, is_in_doubt = [*_stated_in(cache, record)], False
    seen = {each.id for each in waiting}
    for earlier in waiting:
        fact = current.get(earlier.id)
        standing = [each.record for each in fact.standing] if fact else [earlier]
        for id_ in dict.fromkeys(id_ for each in standing for id_ in each.header.updated_by if id_ not in seen):
            later = cache.records.get(id_)
            if later and (later.content.scope not in (None, scope) or later.order < standing[-1].order):
                continue  # it is another agent's, or the user has confirmed the fact since
            if later and _statement(cache, later).has_ended(cache.now):
                continue
            if not later or later.header.status == "pending" or not cache.is_live(later):
                is_in_doubt |= any(id_ in each.header.updated_by for each in standing[-1:])
                continue
            if its := current.get(id_) or facts.find(id_):  # it may have been replaced in its turn
                is_in_doubt |= its.is_outdated
                later = its.wording.record
            is_new, seen = later.id not in seen, seen | {id_, later.id}
            if is_new and not (its and (its.is_outdated or later.header.status == "pending")) and cache.is_live(later):
                found[later.id] = later
                waiting.append(later)
    facts_last = sorted(found.values(), key=lambda each: (each.header.layer == "fact", each.order))
    once = {_statement(cache, each).says: each for each in facts_last}  # a dated fact is a note too
    return Updates(sorted(once.values(), key=lambda each: each.order)[-_MOST:], is_in_doubt)


def later_than(cache: RecordCache, scope: str | None, records: Iterable[Record]) -> list[Record]:
    return list({each.id: each for record in records for each in updates_to(cache, scope, record).later}.values())


def _statement(cache: RecordCache, record: Record) -> Statement:
    known = cache.index(FactIndex).statements if record.header.layer == "fact" else cache.index(NoteIndex).notes
    return known.get(record.id) or Statement.of(record)


def _stated_in(cache: RecordCache, record: Record) -> Iterable[Record]:
    """A reply may repeat whatever the message before it told."""
    if record.header.layer != "journal":
        return [record]
    entry = cache.index(Conversations).beside(record, -1) if record.content.kind == "assistant" else record
    indexes = (cache.index(FactIndex), cache.index(NoteIndex))
    return (
        [cache.records[id_] for index in indexes for id_ in sorted(index.made_from.get(entry.id, ()))] if entry else []
    )
