"""What else must go when a user forgets something. The store follows lineage; this follows meaning."""

from collections.abc import Collection, Iterator

from memveil.facts.index import FactIndex
from memveil.recall.terms import terms_of
from memveil_retention.change import Change
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf


def forget_record(change: Change, id_: str) -> None:
    """An entry goes with its statements. A fact goes with its old versions, and is cut out of its entries."""
    shelf = change.shelf
    facts = (f for f in shelf.index(FactIndex).merged if id_ == f.id or any(id_ == s.record.id for s in f.statements))
    statements = [each.record for fact in facts for each in fact.statements]
    chosen = {id_, *(record.id for record in statements)}
    sources = {source for record in statements for source in record.header.sources} & shelf.records.keys()
    replies = set(_replies_repeating(shelf, chosen, sources))
    for entry in (shelf.records[source] for source in sources):
        text = entry.content.text
        for record in statements:
            text = text.without(record.content.text)
        change.revise(entry, text)
    change.forget(chosen | replies)


def forget_thread(change: Change, thread: str) -> None:
    mark = change.shelf.subject.thread_mark(thread)
    chosen = {header.id for header in change.shelf.lineage.headers.values() if header.thread == mark}
    change.forget(chosen | set(_replies_repeating(change.shelf, chosen, ())))
    leave_nothing_of_the_turn(change, thread)


def leave_nothing_of_the_turn(change: Change, thread: str | None) -> None:
    """Destroy a thread's checkpoints, and drop what its run in flight would write."""
    mark = change.shelf.subject.thread_mark(thread or "")
    change.destroy_threads([mark])
    change.refuse([mark])


def _replies_repeating(shelf: Shelf, chosen: Collection[str], sources: Collection[str]) -> Iterator[str]:
    """Entries of the assistant or its tools that could see a doomed record, and say much of what it said."""
    doomed = shelf.lineage.with_derived(chosen)
    topics = [set(terms_of(shelf.records[id_].content.text)) for id_ in doomed if id_ in shelf.records]
    seen = {*doomed, *sources}
    threads = set()  # in which it has come up, so that any later reply there could see it
    for record in sorted(shelf.records.values(), key=lambda record: record.header.position):
        if record.id not in seen and _is_reply(record):
            could_see = record.header.thread in threads or not seen.isdisjoint(record.content.saw)
            if could_see and _repeats(set(terms_of(record.content.text)), topics):
                seen.add(record.id)
                yield record.id
        if record.id in seen and record.header.layer == "journal":
            threads.add(record.header.thread)


def _is_reply(record: Record) -> bool:
    return record.header.layer == "journal" and record.content.kind in ("assistant", "tool")


def _repeats(terms: set[str], topics: Collection[set[str]]) -> bool:
    return any(topic and len(topic & terms) >= min(3, len(topic) / 2) for topic in topics)
