"""Writes a turn: its messages, and the statements in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from memveil._facts import throttle
from memveil._facts.contacts import keeping_its_successor
from memveil._facts.drafts import draft_of
from memveil._facts.extract import extract
from memveil._facts.index import facts_with_kept_values
from memveil._journal.messages import RawMessage
from memveil._settings import Settings
from memveil_redaction._redacted import Redacted
from memveil_retention._keys.cipher import new_id
from memveil_retention._model.record import Record
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._records.gate import Draft, Origin

if TYPE_CHECKING:
    from memveil_retention._store import Store


@dataclass(frozen=True)
class Turn:
    """`saw` holds the ids that were in the model's prompt, and `began` the subject's version when the run began."""

    messages: Sequence[RawMessage]
    origin: Origin
    saw: tuple[str, ...] = ()
    began: int | None = None


def write_turn(store: Store, settings: Settings, subject: Subject, turn: Turn) -> list[Record]:
    """Write a turn's new messages and the statements in them, all or nothing, and return its entries.

    A message that is there already is returned as it is. One that was forgotten is left out.
    """
    scope, thread = turn.origin.scope, turn.origin.thread
    marks = [subject.message_mark(scope, thread, said.id) if said.id else None for said in turn.messages]
    first = {mark: index for index, mark in reversed(list(enumerate(marks)))}
    with store.read(subject) as cache:
        new = [index for index, mark in enumerate(marks) if _is_new(mark, cache) and (not mark or first[mark] == index)]
        known_names, entries = [cache.values.placeholders], _already_there(marks, cache)
    if not new:
        return list(entries.values())

    # Outside any lock, since it is the slow part.
    redaction = settings.redactor.redact_turn([p for index in new for p in turn.messages[index].passages], known_names)
    passages = iter(redaction.texts)
    texts = {index: Redacted.lines(islice(passages, len(turn.messages[index].passages))) for index in new}

    with store.transaction(subject) as transaction:
        cache = transaction.cache
        saw = cache.readable(turn.saw, scope)
        shared = [id_ for id_ in turn.saw if id_ not in cache.records] if subject.in_a_team else []
        drafts: dict[int, list[Draft]] = {}
        for index, text in texts.items():
            if not _is_new(marks[index], cache):
                continue
            if _was_forgotten_meanwhile(turn, turn.messages[index], cache):
                transaction.tombstone(filter(None, [marks[index]]))
            else:
                drafts[index] = [
                    *_drafts(cache, turn.messages[index].role, text, marks[index], saw, shared, turn.origin, settings)
                ]
        written = transaction.gate.admit(
            [draft for group in drafts.values() for draft in group], redaction, turn.origin
        )
        if written:
            throttle.count_turn(transaction.counters, sum(texts[index].text.count("\n") + 1 for index in drafts))
            transaction.await_consolidation()
        entries = _already_there(marks, cache)
    entries |= zip(drafts, (record for record in written if record.header.layer == "journal"), strict=True)
    return [entries[index] for index in sorted(entries)]


def _is_new(mark: str | None, cache: RecordCache) -> bool:
    return mark not in cache.marks and mark not in cache.forgotten


def _already_there(marks: Sequence[str | None], cache: RecordCache) -> dict[int, Record]:
    records = {index: cache.records.get(cache.marks.get(mark or "", "")) for index, mark in enumerate(marks)}
    return {index: record for index, record in records.items() if record and cache.is_live(record)}


def _was_forgotten_meanwhile(turn: Turn, said: RawMessage, cache: RecordCache) -> bool:
    """Whether a deletion during the run covers this message: its thread, or something that the model may repeat."""
    if turn.began is None:
        return False
    if cache.forgotten.get(cache.subject.thread_mark(turn.origin.thread or ""), 0) > turn.began:
        return True
    return said.role != "user" and any(cache.forgotten.get(id_, 0) > turn.began for id_ in turn.saw)


def _drafts(
    cache: RecordCache,
    role: str,
    text: Redacted,
    mark: str | None,
    saw: Sequence[Record],
    shared: Sequence[str],
    origin: Origin,
    settings: Settings,
) -> Iterator[Draft]:
    if role == "assistant":
        text = text.refer(each for record in saw for each in record.content.text.placeholders)
    # A summary is soon replaced, so its sources are noted too.
    behind = ([r.id, *r.header.sources] if r.header.layer == "summary" else [r.id] for r in saw)
    seen = () if role == "user" else tuple(dict.fromkeys(id_ for ids in [*behind, shared] for id_ in ids))
    id_ = cache.subject.entry_id(mark) if mark else new_id()
    entry = Draft(layer="journal", id=id_, text=text, kind=role, mark=mark, saw=seen)
    yield entry
    if role == "user":
        for claim in extract(text):
            if claim.text.placeholders and cache.values.vault:
                claim = keeping_its_successor(claim, facts_with_kept_values(cache, origin.scope))
            yield from filter(None, [draft_of(claim, [entry.id], origin.at, settings)])
