"""What else must go when a user forgets something. The store follows lineage; this follows meaning."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING

from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import FactIndex
from memveil._records.notes import NoteIndex
from memveil._services.checkpoints import LatestTurn
from memveil._services.forgetting.meaning import Meaning
from memveil._services.forgetting.mentions import Mentions
from memveil._services.forgetting.replies import Topics, answers_to, replies_repeating
from memveil._text.labels import label
from memveil._text.mentions import unescaped
from memveil._text.scripts import plain
from memveil._text.sentences import sentences
from memveil._text.terms import terms_in
from memveil._text.words import bare
from memveil_redaction import Redacted
from memveil_redaction._interface.language import HAN
from memveil_retention._interface.records import STATED, Record, RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

# The other layers go when nothing uses them.
WRITTEN = ("journal", "summary", "note", "fact", "item", "document", "card", "change")


def forget_records(transaction: Transaction, meaning: Meaning, ids: Collection[str]) -> None:
    """An entry goes with its statements and notes. A fact goes with its old versions, and is cut out of its entries."""
    cache = transaction.cache
    facts = filter(None, map(cache.index(FactIndex).find, ids))
    cards = (
        header.id for header in cache.lineage.headers.values() if header.layer == "card" and header.restates in ids
    )
    statements = (each.id for fact in facts for each in fact.statements)
    _forget(transaction, meaning, {*ids, *cards, *statements, *_stated_within(cache, ids)})


def forget_layer(transaction: Transaction, meaning: Meaning, layer: str) -> None:
    if layer == "thread":
        transaction.destroy_threads(transaction.thread_marks())
    headers = transaction.cache.lineage.headers.values()
    chosen = {header.id for header in headers if header.layer == layer}
    transaction.destroy_threads(
        header.thread for header in headers if header.thread and not chosen.isdisjoint(header.uses)
    )
    _forget(transaction, meaning, chosen)


def forget_between(transaction: Transaction, meaning: Meaning, start: datetime, end: datetime) -> None:
    written = (h for h in transaction.cache.lineage.headers.values() if h.layer in WRITTEN and start <= h.at < end)
    _forget(transaction, meaning, {header.id for header in written})
    transaction.destroy_threads(transaction.thread_marks((start, end)))


def forget_tagged(transaction: Transaction, meaning: Meaning, tags: Collection[str]) -> None:
    """A document has the tags of its latest version, which its passages hold."""
    records = transaction.cache.records.values()
    tagged = [each for each in records if set(tags) <= set(each.content.tags) and each.content.kind != "title"]
    documents = (each.header.sources[0] for each in tagged if each.header.layer == "document")
    _forget(transaction, meaning, {*(each.id for each in tagged), *documents})


def forget_mentions(transaction: Transaction, meaning: Meaning, mentions: Mentions, threads: Collection[str]) -> None:
    """Every record that holds the value, as a placeholder or as words. `threads` are those that hold it too."""
    cache = transaction.cache
    written = [record for record in cache.records.values() if record.header.layer in WRITTEN]
    chosen = {record.id for record in written if mentions.holds(record)}
    # An entry may also state an allergy. It is then cut down to such statements, which stand.
    spared: defaultdict[str, list[Redacted]] = defaultdict(list)
    for statement in (record for record in written if record.id not in chosen):
        for source in chosen.intersection(statement.header.sources) if statement.header.layer in STATED else ():
            if source == statement.header.sources[0]:
                spared[source].append(statement.content.attributes.quote or statement.content.text)
            else:  # it has borrowed from that entry, and has none of the value
                spared.setdefault(source, [])
    for source in [each for each, texts in spared.items() if texts and mentions.is_in(Redacted.lines(texts))]:
        del spared[source]  # the value runs from one of them into the next
    for source, texts in spared.items():
        transaction.revise(cache.records[source], Redacted.lines(dict.fromkeys(texts)) if texts else label("…"))
    stated = (each.header for each in written if each.id in chosen and each.header.layer in STATED)
    borrowers = {each.id for each in stated if len(each.sources) > 1 and each.sources[0] not in chosen}
    _forget(transaction, meaning, chosen - spared.keys() - borrowers, revised=spared, borrowers=borrowers)
    transaction.destroy_threads(map(cache.subject.thread_mark, threads))


def _with_earlier_versions(cache: RecordCache, chosen: set[str]) -> set[str]:
    """Or a card that the app has since changed, such as a dose, would hold again as it was."""
    cards = [header for header in cache.lineage.headers.values() if header.layer == "card"]
    last = {h.restates: h.position for h in sorted(cards, key=lambda h: h.position) if h.id in chosen and not h.sources}
    return chosen | {h.id for h in cards if h.position < last.get(h.restates or h.id, 0)}


def _with_the_same_words(cache: RecordCache, chosen: set[str]) -> tuple[set[str], set[str]]:
    """The whole sentences that say a forgotten statement's words, and those that have only borrowed them."""
    facts, notes = cache.index(FactIndex), cache.index(NoteIndex).notes
    stated = [each for id_ in chosen if (each := facts.statements.get(id_) or notes.get(id_))]
    whole = (each for each in facts.statements.values() if each.traits.leans or each.traits.is_in_passing)
    holders = [(each, _spaced(each.text), _spaced(each.words)) for each in (*notes.values(), *whole) if stated]
    same, borrowing = set[str](), set[str]()
    for each in stated:
        content, entry = each.record.content, set(each.record.header.sources[:1])
        words = _spaced((content.attributes.quote or content.text).text)
        is_telling = not each.traits.leans and len(bare(words)) > 3  # "yes" is in many notes
        for holder, text, own in holders:
            sources = holder.record.header.sources
            if words in text and (is_telling or entry & set(sources)):
                (same if words in own else borrowing).add(holder.id)
            elif entry & set(sources[1:]) and any(
                _spaced(holder.text[a:b]) in words for a, b in sentences(holder.text)
            ):
                borrowing.add(holder.id)
    return same, borrowing


def _spaced(text: str) -> str:
    """So that one text is in another only by whole words: "a cat" is not in "a catering job"."""
    words = re.findall(
        rf"[{HAN}\u3040-\u30ff\uac00-\ud7a3]|[^\W{HAN}\u3040-\u30ff\uac00-\ud7a3]+", plain(text).casefold()
    )
    return f" {' '.join(words)} "


def _stated_within(cache: RecordCache, ids: Collection[str]) -> Iterator[str]:
    """The statements whose words are in these notes. To decline a pending note takes back nothing that was allowed."""
    facts = cache.index(FactIndex)
    for note in filter(None, map(cache.index(NoteIndex).notes.get, ids)):
        header = note.record.header
        for each in (facts.statements[id_] for entry in header.sources[:1] for id_ in facts.made_from.get(entry, ())):
            if each.words in note.words and (header.status != "pending" or each.record.header.status == "pending"):
                yield each.id


def _unlink_from_the_shared(transaction: Transaction, doomed: Sequence[Record]) -> None:
    """When one agent's own record goes, the shared one that it overrode is in no doubt for the others."""
    scoped = {record.id for record in doomed if record.content.scope is not None}
    for record in transaction.cache.records.values() if scoped else ():
        if record.content.scope is None:
            transaction.unlink(record.id, scoped)


def _keep_the_outdated_so(transaction: Transaction, doomed: Collection[str]) -> None:
    """To forget that the user moved does not put them back where they lived."""
    index = transaction.cache.index(FactIndex)
    for fact in {each.id: each for each in map(index.find, doomed) if each}.values():
        allowed = (each for each in fact.statements if each.record.header.status != "pending")
        lasting = [each for each in allowed if not each.is_temporary]
        left = [each for each in lasting if each.id not in doomed]
        if left and FactHistory(fact.id, left).holds.version != FactHistory(fact.id, lasting).holds.version:
            for each in left:
                transaction.update_headers([each.id], replaced_by=each.id)


def _forget(
    transaction: Transaction,
    meaning: Meaning,
    chosen: set[str],
    revised: Collection[str] = (),
    borrowers: Collection[str] = (),
) -> None:
    """`borrowers` hold forgotten words only since they took them in. They go, and their own entries stay whole."""
    cache = transaction.cache
    chosen = _with_earlier_versions(cache, chosen)
    same, borrowing = _with_the_same_words(cache, chosen)
    chosen |= same
    quoted: defaultdict[str, list[Record]] = defaultdict(list)
    to_cut = cache.records.keys() - chosen - set(revised)
    for statement in (record for id_ in chosen if (record := cache.records.get(id_)) and record.header.layer in STATED):
        for source in to_cut.intersection(statement.header.sources):
            quoted[source].append(statement)
    chosen |= {*borrowers, *borrowing}
    doomed = cache.lineage.with_derived(chosen)
    records = [record for id_ in doomed if (record := cache.records.get(id_))]
    topics = Topics(records, meaning)
    repeating = set(answers_to(cache, gone := {*doomed, *quoted, *revised}))
    repeating.update(replies_repeating(cache, topics, gone | repeating))
    for source, statements in quoted.items():
        entry = cache.records[source]
        quotes = [each.content.attributes.quote or each.content.text for each in statements]
        if entry.content.kind == "assistant":  # the question that the user said yes to
            repeating.add(source)
        elif any(quote.text in entry.content.text.text for quote in quotes):
            longest_first = sorted(quotes, key=lambda quote: -len(quote.text))
            transaction.revise(entry, reduce(Redacted.without, longest_first, entry.content.text))
    _keep_the_outdated_so(transaction, doomed)
    if not transaction.soft:
        _unlink_from_the_shared(transaction, records)
    transaction.forget(chosen | repeating)


def forget_thread(transaction: Transaction, meaning: Meaning, thread: str) -> None:
    mark = transaction.cache.subject.thread_mark(thread)
    chosen = {header.id for header in transaction.cache.lineage.headers.values() if header.thread == mark}
    _forget(transaction, meaning, chosen)
    leave_nothing_of_the_turn(transaction, thread)


def leave_nothing_of_the_turn(transaction: Transaction, thread: str | None) -> None:
    """Destroy a thread's checkpoints, and drop what its run in flight would write."""
    transaction.destroy_threads([transaction.cache.subject.thread_mark(thread or "")])


def restore(transaction: Transaction, id_: str | None, thread: str | None) -> None:
    cache = transaction.cache
    headers = cache.lineage.headers
    if id_ is not None:
        facts = (fact for fact in cache.index(FactIndex).merged if fact.id == id_)
        transaction.restore(
            {
                id_,
                *(h.id for h in headers.values() if id_ in h.sources and h.layer == "document"),
                *(each.record.id for fact in facts for each in fact.statements),
            },
            (),
        )
    elif thread is not None:
        mark = cache.subject.thread_mark(thread)
        transaction.restore({header.id for header in headers.values() if header.thread == mark}, [mark])
    else:
        transaction.restore(headers, transaction.thread_marks())


def forget_replies_to(transaction: Transaction, meaning: Meaning, doomed: Sequence[Record]) -> None:
    """For a member, when records of their team are forgotten."""
    transaction.tombstone(record.id for record in doomed)  # for a run in flight
    transaction.forget(
        set(replies_repeating(transaction.cache, Topics(doomed, meaning), {record.id for record in doomed}))
    )


def forget_turns_repeating(
    transaction: Transaction, meaning: Meaning, turns: Sequence[LatestTurn], doomed: Sequence[Record]
) -> None:
    """The rule for replies, for those that are not yet in the journal."""
    topics = Topics(doomed, meaning)
    ids = {id_ for record in doomed for id_ in (record.id, *record.header.sources)} | topics.forerunners
    for turn in (each for each in turns if not ids.isdisjoint(each.saw)):
        if any(topics.are_repeated_in(each, terms_in(each), turn.saw) for each in map(unescaped, turn.replies)):
            leave_nothing_of_the_turn(transaction, turn.thread)
