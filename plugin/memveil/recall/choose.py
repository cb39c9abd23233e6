"""Picks what a turn recalls."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from memveil.conversations import Conversations, conversation_of
from memveil.facts.index import FactIndex, current_facts, facts_by_statement, outdated_in
from memveil.facts.merge import Merged
from memveil.facts.reading import is_light, plain
from memveil.facts.resident import TOKENS_A_LINE, by_importance, giving_way
from memveil.facts.summaries import MOST_SOURCES, is_worth_a_summary, picked
from memveil.languages import CUES
from memveil.recall.block import FRAME
from memveil.recall.corpus import Corpus
from memveil.recall.query import Query, by_keyword
from memveil.recall.rerank import reranked
from memveil.recall.search import Match, search
from memveil.recall.terms import identifiers_in, terms_of
from memveil.settings import Settings
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf

MOST_HITS = 8
_CANDIDATES = 40
_FOLLOWED_UP = 3  # the first hits, for which a later revision is looked for
_IN_THE_INDEX = 4  # facts, and as many summaries
# A match is relevant by its margin in meaning, to which up to two shared words add; or by its words alone.
_MARGIN = 0.07
_FOR_A_WORD = 0.2
_SHARE_OF_WORDS = 0.45
_FEW_WORDS = 4
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_MOSTLY = 0.7


def choose(
    shelf: Shelf, query: Query, thread: str | None, in_thread: Collection[str], settings: Settings, *, is_first: bool
) -> dict[str, list[str]]:
    """The ids for each section of the block. `in_thread` marks the messages that the model has anyway."""
    facts = current_facts(shelf, settings.scope)
    resident, others = _resident(facts, shelf, settings)
    if sum(fact.tokens + TOKENS_A_LINE for fact in resident) > settings.budget - FRAME:  # the core alone is too much
        resident.sort(key=lambda fact: -len(query.terms.intersection(terms_of(fact.text))))
    previous = _previous(shelf, thread, settings) if is_first else []
    hits = relevant(shelf, query, {*in_thread, *(fact.wording.id for fact in resident)}, settings)
    sections = {"facts": [f.wording.record for f in resident], "index": _index(others, shelf, thread, settings)}
    return {
        name: [r.id for r in records] for name, records in (sections | {"hits": hits, "previous": previous}).items()
    }


def is_crowded(shelf: Shelf, settings: Settings) -> bool:
    """Whether new statements have taken the resident facts past their bounds."""
    facts = [fact for fact in current_facts(shelf, settings.scope) if not fact.is_demoted]
    return not all(fact.holds.is_settled for fact in facts) and bool(giving_way(facts, shelf.now, settings.budget))


def _resident(facts: Sequence[Merged], shelf: Shelf, settings: Settings) -> tuple[list[Merged], list[Merged]]:
    """In an order that a new turn does not change: the core, the rules, then the rest, each oldest first."""
    gone = giving_way([fact for fact in facts if not fact.is_demoted], shelf.now, settings.budget)
    resident = [fact for fact in facts if not fact.is_demoted and fact.id not in gone]
    resident.sort(key=lambda fact: (not fact.is_core, not fact.is_binding))
    return resident, [fact for fact in facts if fact.is_demoted or fact.id in gone]


def _index(others: Sequence[Merged], shelf: Shelf, thread: str | None, settings: Settings) -> list[Record]:
    summaries = (s for s in shelf.index(Conversations).summaries.values() if s.content.thread not in (None, thread))
    newest = sorted(summaries, key=lambda summary: summary.order, reverse=True)
    threads = {
        s.content.thread: s for s in islice((s for s in newest if shelf.shows(s, settings.scope)), _IN_THE_INDEX)
    }
    return [*(fact.wording.record for fact in by_importance(others, shelf.now)[:_IN_THE_INDEX]), *threads.values()]


def _previous(shelf: Shelf, thread: str | None, settings: Settings) -> list[Record]:
    """On a thread's first turn: the last thread's summary, or the entries that it would quote."""
    conversations = shelf.index(Conversations)
    if thread is None or (settings.scope, shelf.subject.thread_mark(thread)) in conversations.by_thread:
        return []
    recent = islice(reversed(conversations.entries), 1000)
    if not (last := next((e for e in recent if e.header.thread and shelf.shows(e, settings.scope)), None)):
        return []
    for summary in conversations.summaries.values():
        if summary.content.kind == "thread" and summary.header.sources[-1] == last.id and shelf.is_live(summary):
            return [summary]
    entries = [
        entry for entry in conversations.by_thread[conversation_of(last)][-MOST_SOURCES:] if shelf.is_live(entry)
    ]
    return picked(entries) if is_worth_a_summary(entries) else []


def relevant(shelf: Shelf, query: Query, shown: Collection[str], settings: Settings) -> list[Record]:
    """The best matches that bear on the query, less the statements and the marks of messages in `shown`."""
    matches: Iterator[Match] = (
        m
        for m in search(shelf, query, settings.scope)
        if m.record.id not in shown and m.record.header.mark not in shown
    )
    matches = reranked(matches, shelf, query, settings.reranker)
    conversations, hits = shelf.index(Conversations), dict[str, Record]()  # by text: what was said twice comes once
    for match in islice(matches, _CANDIDATES):
        if len(hits) >= MOST_HITS:
            break
        if not _is_relevant(match, query, shelf.index(Corpus), settings):
            continue
        revisions = _revisions(match.record, shelf, settings) if len(hits) < _FOLLOWED_UP else []
        for record in [*revisions, *_exchange(match.record, conversations)]:
            text = record.content.text.text
            if text != query.text and record.header.mark not in shown and _may_be_shown(record, shelf, settings):
                hits.setdefault(text, record)
    return list(hits.values())


def _exchange(record: Record, conversations: Conversations) -> Iterator[Record]:
    """A question makes sense with its answer, and an offer with the choice that follows it."""
    yield record
    if record.header.layer == "journal" and (after := conversations.beside(record, 1)):
        words = len(terms_of(after.content.text.slice(0, 200)))
        if record.content.kind == "user":
            if after.content.kind == "assistant" and (
                words > _FEW_WORDS or record.content.text.text.rstrip()[-1:] in "?？"
            ):
                yield after
        elif after.content.kind == "user" and 0 < words <= _FEW_WORDS:
            yield after


def _revisions(record: Record, shelf: Shelf, settings: Settings) -> list[Record]:
    """The user's later word that this has changed, which may share nothing with the query."""
    if record.header.layer != "journal" or record.content.kind != "user":
        return []
    corpus, text = shelf.index(Corpus), record.content.text.slice(0, 300)
    query = replace(by_keyword(text), vector=corpus.vector_of(record))
    later = search(shelf, query, settings.scope, layers=["journal"], between=(record.header.at, _END_OF_TIME))
    said = (m for m in islice(later, 12) if m.record.content.kind == "user" and m.record.order > record.order)
    changed = (m for m in said if CUES.cue("change").search(plain(m.record.content.text.text[:300])))
    return [match.record for match in changed if _is_relevant(match, query, corpus, settings)][:1]


def _is_relevant(match: Match, query: Query, corpus: Corpus, settings: Settings) -> bool:
    text = match.record.content.text
    terms = {*terms_of(text), *identifiers_in(text.text)}
    shared = [group for group in query.groups if not terms.isdisjoint(group) and not all(map(is_light, group))]
    if match.is_in_period or any(term[0] in "#[" and term in terms for term in query.terms):
        return True
    vector = corpus.vector_of(match.record)
    if query.vector is None or vector is None or not settings.embedding:
        return bool(shared)
    share = sum(map(corpus.rarity, shared)) / (sum(map(corpus.rarity, query.groups)) or 1)
    margin = settings.embedding.margin(query.vector, vector)
    return share >= _SHARE_OF_WORDS or margin + _FOR_A_WORD * min(len(shared), 2) >= _MARGIN


def _may_be_shown(record: Record, shelf: Shelf, settings: Settings) -> bool:
    """Not an entry that only states facts, nor a reply that echoes one or repeats an old version."""
    if record.header.layer == "fact":
        return True
    index, text = shelf.index(FactIndex), record.content.text

    def is_all_facts(entry: Record) -> bool:
        stated = sum(len(index.statements[id_].text) for id_ in index.made_from.get(entry.id, ()))
        return stated >= _MOSTLY * len(entry.content.text.text) > 0

    if is_all_facts(record):
        return False
    if record.content.kind == "assistant":
        before, current = shelf.index(Conversations).beside(record, -1), facts_by_statement(shelf, settings.scope)
        old = [index.statements[id_] for id_ in record.content.saw if id_ in index.statements and id_ not in current]
        old += outdated_in(shelf, settings.scope, [before.id] if before else [])
        is_echo = before and is_all_facts(before) and len(text.text) < 3 * len(before.content.text.text)
        if is_echo or any(each.is_repeated_in(text.text) for each in old):
            return False
    return shelf.shows(record, settings.scope) and settings.handling(record.content.text.text) == "keep"
