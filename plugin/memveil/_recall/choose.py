"""Picks what a turn recalls."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from memveil._recall.block import FRAME
from memveil._recall.query import Query
from memveil._recall.relevance import relevant
from memveil._records.cards import versions
from memveil._records.documents import documents_on
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import current_facts
from memveil._records.facts.resident import TOKENS_A_LINE, by_importance, giving_way
from memveil._records.journal import Conversations, conversation_of
from memveil._records.summaries import MOST_SOURCES, is_worth_a_summary, picked
from memveil._records.updates import later_than
from memveil._settings import LEAST_BUDGET, Settings
from memveil._text.terms import terms_of
from memveil_retention._interface.records import Record, RecordCache

_IN_THE_INDEX = 4  # facts, and as many summaries
_DOCUMENTS_IN_THE_INDEX = 6
_MOST_CARDS = 12
_SHARE_FOR_TEAMS = 0.4
_TEAM_HITS = 4


def choose(
    cache: RecordCache,
    query: Query,
    thread: str | None,
    in_thread: Collection[str],
    settings: Settings,
    *,
    is_first: bool,
) -> dict[str, list[Record]]:
    """The records for each section of the block. `in_thread` marks the messages that the model has anyway."""
    facts = current_facts(cache, settings.scope)
    resident, others = _resident(facts, cache, settings)
    if sum(fact.tokens + TOKENS_A_LINE for fact in resident) > settings.budget - FRAME:  # the core alone is too much
        resident.sort(key=lambda fact: -len(query.terms.intersection(terms_of(fact.text))))
    previous = _previous(cache, thread, settings) if is_first else []
    hits = relevant(cache, query, {*in_thread, *(fact.wording.id for fact in resident)}, settings)
    cards = [records[-1] for records in versions(cache, settings.scope).values()][::-1] if settings.cards else []
    if len(cards) > _MOST_CARDS:
        cards.sort(key=lambda card: -len(query.terms.intersection(terms_of(card.content.text))))
    return {
        "facts": [fact.wording.record for fact in resident],
        "later": later_than(cache, settings.scope, [*(fact.wording.record for fact in resident), *hits]),
        "cards": cards[:_MOST_CARDS],
        "index": _index(others, cache, thread, settings),
        "hits": hits,
        "previous": previous,
    }


def choose_for_a_team(cache: RecordCache, query: Query, settings: Settings, teams: int) -> dict[str, list[Record]]:
    share = replace(settings, budget=max(int(settings.budget * _SHARE_FOR_TEAMS / teams), LEAST_BUDGET))
    resident, others = _resident(current_facts(cache, settings.scope), cache, share)
    hits = relevant(cache, query, {fact.wording.id for fact in resident}, settings)[:_TEAM_HITS]
    return {
        "facts": [fact.wording.record for fact in resident],
        "index": _index(others, cache, None, settings),
        "hits": hits,
    }


def is_crowded(cache: RecordCache, settings: Settings) -> bool:
    """Whether new statements have taken the resident facts past their bounds."""
    facts = [fact for fact in current_facts(cache, settings.scope) if not fact.is_demoted]
    return not all(fact.holds.is_settled for fact in facts) and bool(giving_way(facts, cache.now, settings.budget))


def _resident(
    facts: Sequence[FactHistory], cache: RecordCache, settings: Settings
) -> tuple[list[FactHistory], list[FactHistory]]:
    """In an order that a new turn does not change: the core, the rules, then the rest, each oldest first."""
    gone = giving_way([fact for fact in facts if not fact.is_demoted], cache.now, settings.budget)
    resident = [fact for fact in facts if not fact.is_demoted and fact.id not in gone]
    resident.sort(key=lambda fact: (not fact.is_core, not fact.is_binding))
    return resident, [fact for fact in facts if fact.is_demoted or fact.id in gone]


def _index(others: Sequence[FactHistory], cache: RecordCache, thread: str | None, settings: Settings) -> list[Record]:
    summaries = (s for s in cache.index(Conversations).summaries.values() if s.content.thread not in (None, thread))
    newest = sorted(summaries, key=lambda summary: summary.order, reverse=True)
    threads = {
        s.content.thread: s for s in islice((s for s in newest if cache.shows(s, settings.scope)), _IN_THE_INDEX)
    }
    facts = (fact.wording.record for fact in by_importance(others, cache.now)[:_IN_THE_INDEX])
    return [*documents_on(cache, settings.scope)[-_DOCUMENTS_IN_THE_INDEX:], *facts, *threads.values()]


def _previous(cache: RecordCache, thread: str | None, settings: Settings) -> list[Record]:
    """On a thread's first turn: the last thread's summary, or the entries that it would quote."""
    conversations = cache.index(Conversations)
    if thread is None or any(conversations.before((settings.scope, cache.subject.thread_mark(thread)))):
        return []
    recent = islice(reversed(conversations.entries), 1000)
    if not (last := next((e for e in recent if e.header.thread and cache.shows(e, settings.scope)), None)):
        return []
    for summary in conversations.summaries.values():
        if summary.content.kind == "thread" and summary.header.sources[-1] == last.id and cache.is_live(summary):
            return [summary]
    entries = [*filter(cache.is_live, islice(conversations.before(conversation_of(last)), MOST_SOURCES))][::-1]
    return picked(entries) if is_worth_a_summary(entries) else []
