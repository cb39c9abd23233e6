"""The path of every write: messages, the redactor, the gate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from memveil.facts import throttle
from memveil.facts.extract import Claim, as_claim, extract
from memveil.messages import Said
from memveil.recall.prompt import readable
from memveil.settings import Settings
from memveil_redaction.redacted import Redacted
from memveil_redaction.redactor import Passage
from memveil_retention.gate import Draft, Origin
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil_retention.store import Store

LONGEST_FACT = 1000


@dataclass(frozen=True)
class Turn:
    """`saw` holds the ids that were in the model's prompt, and `began` the subject's version when the run began."""

    messages: Sequence[Said]
    origin: Origin
    saw: tuple[str, ...] = ()
    began: int | None = None


def write_turn(store: Store, settings: Settings, subject: Subject, turn: Turn) -> list[Record]:
    """Write a turn's new messages and the statements in them, all or nothing, and return its entries.

    A message that is there already is returned as it is. One that was forgotten is left out.
    """
    scope, thread = turn.origin.scope, turn.origin.thread
    marks = [subject.message_mark(scope, thread, said.id) if said.id else None for said in turn.messages]
    with store.read(subject) as shelf:
        new = [
            index
            for index, mark in enumerate(marks)
            if _is_new(mark, shelf) and (not mark or mark not in marks[:index])
        ]
        known_names, entries = [shelf.register], _already_there(marks, shelf)
    if not new:
        return list(entries.values())

    # Outside any lock, since it is the slow part.
    redaction = settings.redactor._redact_turn([p for index in new for p in turn.messages[index].passages], known_names)
    passages = iter(redaction.texts)
    texts = {index: Redacted.lines(islice(passages, len(turn.messages[index].passages))) for index in new}

    with store.change(subject) as change:
        shelf = change.shelf
        saw = readable(shelf, turn.saw, scope)
        drafts: dict[int, list[Draft]] = {}
        for index, text in texts.items():
            if not _is_new(marks[index], shelf):
                continue
            if _was_forgotten_meanwhile(turn, turn.messages[index], shelf):
                change.refuse(filter(None, [marks[index]]))
            else:
                drafts[index] = [*_drafts(turn.messages[index].role, text, marks[index], saw, settings)]
        written = change.gate.admit([draft for group in drafts.values() for draft in group], redaction, turn.origin)
        throttle.count_turn(change.counters, sum(texts[index].text.count("\n") + 1 for index in drafts))
        entries = _already_there(marks, shelf)
    entries |= zip(drafts, (record for record in written if record.header.layer == "journal"), strict=True)
    return [entries[index] for index in sorted(entries)]


def write_fact(store: Store, settings: Settings, subject: Subject, text: str, thread: str | None = None) -> Record:
    with store.read(subject) as shelf:
        known_names = [shelf.register]
    redaction = settings.redactor._redact_turn([Passage(text)], known_names)
    with store.change(subject) as change:
        draft = _statement(as_claim(redaction.texts[0]), (), settings)
        return change.gate.admit([draft], redaction, Origin(store.now(), thread, settings.scope))[0]


def _is_new(mark: str | None, shelf: Shelf) -> bool:
    return mark not in shelf.marks and mark not in shelf.forgotten


def _already_there(marks: Sequence[str | None], shelf: Shelf) -> dict[int, Record]:
    records = {index: shelf.records.get(shelf.marks.get(mark or "", "")) for index, mark in enumerate(marks)}
    return {index: record for index, record in records.items() if record and shelf.is_live(record)}


def _was_forgotten_meanwhile(turn: Turn, said: Said, shelf: Shelf) -> bool:
    """Whether a deletion during the run covers this message: its thread, or something that the model may repeat."""
    if turn.began is None:
        return False
    if shelf.forgotten.get(shelf.subject.thread_mark(turn.origin.thread or ""), 0) > turn.began:
        return True
    return said.role != "user" and any(shelf.forgotten.get(id_, 0) > turn.began for id_ in turn.saw)


def _drafts(role: str, text: Redacted, mark: str | None, saw: Sequence[Record], settings: Settings) -> Iterator[Draft]:
    if role == "assistant":
        text = text.refer(each for record in saw for each in record.content.text.placeholders)
    seen = () if role == "user" else tuple(record.id for record in saw)
    entry = Draft(layer="journal", text=text, kind=role, mark=mark, saw=seen)
    yield entry
    if role == "user":
        yield from (_statement(claim, (entry.id,), settings) for claim in extract(text))


def _statement(claim: Claim, sources: tuple[str, ...], settings: Settings) -> Draft:
    keep = claim.keep if settings.keep_requested else frozenset()
    return Draft(layer="fact", text=claim.text, kind=claim.kind, sources=sources, keep=keep)
