"""What else must go when a user forgets something. The store follows lineage; this follows meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from memveil._facts.index import FactIndex
from memveil._recall.terms import terms_in
from memveil._requests.meaning import Meaning
from memveil._requests.mentions import Mentions, unescaped
from memveil._requests.replies import Topics, answers_to, replies_repeating
from memveil_redaction import Redacted
from memveil_retention._record import Record
from memveil_retention._shelf import Shelf

if TYPE_CHECKING:
    from memveil_retention._change import Change

WRITTEN = ("journal", "summary", "fact", "item", "document", "card", "change")  # the rest goes when nothing uses it


class LatestTurn(NamedTuple):
    """A thread's, as its checkpoints have it."""

    thread: str
    saw: Collection[str]
    replies: Sequence[str]


def forget_records(change: Change, meaning: Meaning, ids: Collection[str]) -> None:
    """An entry goes with its statements. A fact goes with its old versions, and is cut out of its entries."""
    shelf = change.shelf
    facts = filter(None, map(shelf.index(FactIndex).find, ids))
    cards = (
        header.id for header in shelf.lineage.headers.values() if header.layer == "card" and header.restates in ids
    )
    _forget(change, meaning, {*ids, *cards, *(each.record.id for fact in facts for each in fact.statements)})


def forget_layer(change: Change, meaning: Meaning, layer: str) -> None:
    if layer == "thread":
        change.destroy_threads(change.thread_marks())
    headers = change.shelf.lineage.headers.values()
    chosen = {header.id for header in headers if header.layer == layer}
    change.destroy_threads(header.thread for header in headers if header.thread and not chosen.isdisjoint(header.uses))
    _forget(change, meaning, chosen)


def forget_between(change: Change, meaning: Meaning, start: datetime, end: datetime) -> None:
    written = (h for h in change.shelf.lineage.headers.values() if h.layer in WRITTEN and start <= h.at < end)
    _forget(change, meaning, {header.id for header in written})
    change.destroy_threads(change.thread_marks((start, end)))


def forget_mentions(change: Change, meaning: Meaning, mentions: Mentions, threads: Collection[str]) -> None:
    """Every record that holds the value, as a placeholder or as words. `threads` are those that hold it too."""
    shelf = change.shelf
    written = [record for record in shelf.records.values() if record.header.layer in WRITTEN]
    chosen = {record.id for record in written if mentions.holds(record)}
    # An entry may also state an allergy. It is then cut down to such statements, which stand.
    spared: defaultdict[str, list[Redacted]] = defaultdict(list)
    for statement in (record for record in written if record.id not in chosen):
        for source in chosen.intersection(statement.header.sources) if statement.header.layer == "fact" else ():
            spared[source].append(statement.content.text)
    for source, texts in spared.items():
        change.revise(shelf.records[source], Redacted.lines(texts))
    _forget(change, meaning, chosen - spared.keys(), revised=spared)
    change.destroy_threads(map(shelf.subject.thread_mark, threads))


def _with_earlier_versions(shelf: Shelf, chosen: set[str]) -> set[str]:
    """Or a card that the app has since changed, such as a dose, would hold again as it was."""
    cards = [header for header in shelf.lineage.headers.values() if header.layer == "card"]
    last = {h.restates: h.position for h in sorted(cards, key=lambda h: h.position) if h.id in chosen and not h.sources}
    return chosen | {h.id for h in cards if h.position < last.get(h.restates or h.id, 0)}


def _forget(change: Change, meaning: Meaning, chosen: set[str], revised: Collection[str] = ()) -> None:
    shelf = change.shelf
    chosen = _with_earlier_versions(shelf, chosen)
    quoted: defaultdict[str, list[Record]] = defaultdict(list)
    to_cut = shelf.records.keys() - chosen - set(revised)
    for statement in (record for id_ in chosen if (record := shelf.records.get(id_)) and record.header.layer == "fact"):
        for source in to_cut.intersection(statement.header.sources):
            quoted[source].append(statement)
    doomed = shelf.lineage.with_derived(chosen)
    records = [record for id_ in doomed if (record := shelf.records.get(id_))]
    topics = Topics(records, meaning)
    repeating = set(answers_to(shelf, gone := {*doomed, *quoted, *revised}))
    repeating.update(replies_repeating(shelf, topics, gone | repeating))
    for source, statements in quoted.items():
        entry = shelf.records[source]
        quotes = [each.content.particulars.quote or each.content.text for each in statements]
        if entry.content.kind == "assistant":  # the question that the user said yes to
            repeating.add(source)
        elif any(quote.text in entry.content.text.text for quote in quotes):
            change.revise(entry, reduce(Redacted.without, quotes, entry.content.text))
    change.forget(chosen | repeating)


def forget_thread(change: Change, meaning: Meaning, thread: str) -> None:
    mark = change.shelf.subject.thread_mark(thread)
    chosen = {header.id for header in change.shelf.lineage.headers.values() if header.thread == mark}
    _forget(change, meaning, chosen)
    leave_nothing_of_the_turn(change, thread)


def leave_nothing_of_the_turn(change: Change, thread: str | None) -> None:
    """Destroy a thread's checkpoints, and drop what its run in flight would write."""
    change.destroy_threads([change.shelf.subject.thread_mark(thread or "")])


def restore(change: Change, id_: str | None, thread: str | None) -> None:
    shelf = change.shelf
    headers = shelf.lineage.headers
    if id_ is not None:
        facts = (fact for fact in shelf.index(FactIndex).merged if fact.id == id_)
        change.restore(
            {
                id_,
                *(h.id for h in headers.values() if id_ in h.sources and h.layer == "document"),
                *(each.record.id for fact in facts for each in fact.statements),
            },
            (),
        )
    elif thread is not None:
        mark = shelf.subject.thread_mark(thread)
        change.restore({header.id for header in headers.values() if header.thread == mark}, [mark])
    else:
        change.restore(headers, change.thread_marks())


def forget_replies_to(change: Change, meaning: Meaning, doomed: Sequence[Record]) -> None:
    """For a member, when records of their team are forgotten."""
    change.refuse(record.id for record in doomed)  # for a run in flight
    change.forget(set(replies_repeating(change.shelf, Topics(doomed, meaning), {record.id for record in doomed})))


def forget_turns_repeating(
    change: Change, meaning: Meaning, turns: Sequence[LatestTurn], doomed: Sequence[Record]
) -> None:
    """The rule for replies, for those that are not yet in the journal."""
    topics = Topics(doomed, meaning)
    ids = {id_ for record in doomed for id_ in (record.id, *record.header.sources)} | topics.forerunners
    for turn in (each for each in turns if not ids.isdisjoint(each.saw)):
        if any(topics.are_repeated_in(each, terms_in(each), turn.saw) for each in map(unescaped, turn.replies)):
            leave_nothing_of_the_turn(change, turn.thread)
