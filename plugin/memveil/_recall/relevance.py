"""Which matches bear on a turn."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, repeat

from memveil._recall.corpus import LAYERS, Corpus
from memveil._recall.notes import best_notes
from memveil._recall.query import Query, by_keyword
from memveil._recall.rerank import reranked
from memveil._recall.search import Match, search
from memveil._records.facts.index import FactIndex, facts_by_statement, outdated_in
from memveil._records.facts.resident import TOKENS_A_LINE
from memveil._records.journal import Conversations
from memveil._records.notes import NoteIndex
from memveil._records.updates import updates_to
from memveil._settings import Settings
from memveil._text.terms import identifiers_in, terms_of
from memveil._text.tokens import tokens
from memveil._text.words import is_light
from memveil_redaction import DetectorError
from memveil_retention._interface.records import Record, RecordCache

MOST_HITS = 8
_MOST_OF_TOOLS = 3
_CANDIDATES = 40
_FOLLOWED_UP = 3  # the first hits, for which a later revision is looked for
_READ_FOR_A_CHANGE = 2
# A match is relevant by its margin in meaning, to which up to two shared words add; or by its words alone.
_MARGIN = 0.07
_FOR_A_WORD = 0.2
_SHARE_OF_WORDS = 0.45
# Weak matches share a few lines, so that the block has what may matter and not all that is alike.
_STRONG = 0.35
_ROOM_FOR_WEAK_MATCHES = 510  # tokens
_AGAINST_AN_ENTRY = 0.15  # most entries are errands, and what lasts of the others is in the notes
_NOTED = 0.4  # of an entry's text, in notes that are shown
_FEW_WORDS = 4
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_MOSTLY = 0.7


def searched(query: Query, settings: Settings) -> list[str]:
    """The layers that are searched when none are named."""
    left_out = ["summary"] * (not query.gist.is_broad) + ["note"] * (settings.notes is False)
    return [each for each in LAYERS if each not in left_out]


def relevant(cache: RecordCache, query: Query, shown: Collection[str], settings: Settings) -> list[Record]:
    """What bears on the query, best first, less the statements and the marks of messages in `shown`."""
    notes = best_notes(cache, query, shown, settings)
    ranked = [*notes, *_matches(cache, query, {*shown, *(note.id for _, note in notes)}, settings)]
    found, chosen, room = dict[str, Record](), [], _ROOM_FOR_WEAK_MATCHES
    for above, record in sorted(ranked, key=lambda pair: -pair[0]):
        if record.id not in found:
            group = {each.id: each for each in (record, *updates_to(cache, settings.scope, record).later)}
            cost = sum(tokens(e.content.text.text[:400]) + TOKENS_A_LINE for e in group.values() if e.id not in found)
            if cost <= room or above >= _STRONG or not found:
                found, room = found | group, room - cost
                chosen.append(record)
    return chosen


def _matches(
    cache: RecordCache, query: Query, shown: Collection[str], settings: Settings
) -> list[tuple[float, Record]]:
    """Each with how far it is above what a match needs. That never rises, so they keep the order of the search."""
    layers = [each for each in searched(query, settings) if each != "note"]
    matches: Iterator[Match] = (
        m
        for m in search(cache, query, settings.scope, layers=layers, links=settings.links)
        if m.record.id not in shown and m.record.header.mark not in shown
    )
    conversations, corpus, above = cache.index(Conversations), cache.index(Corpus), math.inf
    hits: dict[str, tuple[float, Record]] = {}  # by text: what was said twice comes once
    follow_ups = repeat(True, _FOLLOWED_UP)
    for match in islice(reranked(matches, cache, query, settings.reranker), _CANDIDATES):
        if len(hits) >= MOST_HITS:
            break
        if (found := _above_the_margin(match, query, corpus, settings)) < 0:
            continue
        if _is_a_tools(match.record) and sum(_is_a_tools(each) for _, each in hits.values()) >= _MOST_OF_TOOLS:
            continue
        above = min(above, found)
        is_followed_up = len(hits) < _FOLLOWED_UP and _is_the_users(match.record) and next(follow_ups, False)
        revisions = _revisions(match.record, cache, settings) if is_followed_up else []
        for record in [*revisions, *_exchange(match.record, conversations)]:
            text = record.content.text.text
            noted = (id_ for id_ in cache.index(NoteIndex).made_from.get(record.id, ()) if id_ in shown)
            is_noted = 0 < sum(len(cache.records[id_].content.text.text) for id_ in noted) >= len(text) * _NOTED
            is_there = text == query.text or record.header.mark in shown or is_noted
            if not is_there and _may_be_shown(record, cache, settings):
                hits.setdefault(text, (above - _AGAINST_AN_ENTRY * (record.header.layer == "journal"), record))
    return list(hits.values())


def _is_a_tools(record: Record) -> bool:
    """A call or a result. They are long and alike, and would crowd out what was said."""
    return record.content.kind == "tool" or record.content.text.text.startswith('{"tool": ')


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


def _revisions(record: Record, cache: RecordCache, settings: Settings) -> list[Record]:
    """The user's later word that this has changed, which may share nothing with the query."""
    corpus, text = cache.index(Corpus), record.content.text.slice(0, 300)
    query = replace(by_keyword(text), vector=corpus.vector_of(record))
    later = search(cache, query, settings.scope, layers=["journal"], between=(record.header.at, _END_OF_TIME))
    said = (m for m in islice(later, 12) if m.record.content.kind == "user" and m.record.order > record.order)
    near = islice((m.record for m in said if _above_the_margin(m, query, corpus, settings) >= 0), _READ_FOR_A_CHANGE)
    with suppress(DetectorError):
        return [*islice((each for each in near if _tells_of_a_change(each, corpus, settings)), 1)]
    return []


def _tells_of_a_change(entry: Record, corpus: Corpus, settings: Settings) -> bool:
    if entry.id not in corpus.tells_of_a_change:
        corpus.tells_of_a_change[entry.id] = settings.reader.gist(entry.content.text.text[:300]).tells_of_a_change
    return corpus.tells_of_a_change[entry.id]


def _is_the_users(record: Record) -> bool:
    return record.header.layer == "journal" and record.content.kind == "user"


def _above_the_margin(match: Match, query: Query, corpus: Corpus, settings: Settings) -> float:
    return max(strength(each, query, corpus, settings) for each in (match, match.through) if each) - _MARGIN


def strength(match: Match, query: Query, corpus: Corpus, settings: Settings) -> float:
    """How well a match fits, on a scale that is the same for every cache."""
    text, vector = match.record.content.text, corpus.vector_of(match.record)
    terms = {*terms_of(text), *identifiers_in(text.text)}
    shared = [group for group in query.groups if not terms.isdisjoint(group) and not all(map(is_light, group))]
    share = sum(map(corpus.rarity, shared)) / (sum(map(corpus.rarity, query.groups)) or 1)
    found = _FOR_A_WORD * min(len(shared), 2)
    if query.vector is not None and vector is not None and settings.embedding:
        found += settings.embedding.margin(query.vector, vector)
    is_exact = any(term[0] in "#[" and term in terms for term in query.terms)
    is_asked_for = match.is_in_period or (query.gist.is_broad and match.record.content.kind.startswith("cluster"))
    return max(found, _MARGIN) if is_exact or is_asked_for or share >= _SHARE_OF_WORDS else found


def _may_be_shown(record: Record, cache: RecordCache, settings: Settings) -> bool:
    """Not an entry that only states facts, nor a reply that echoes one or repeats an old version."""
    if record.header.layer in ("fact", "document"):
        return True
    index, text = cache.index(FactIndex), record.content.text

    def is_all_facts(entry: Record) -> bool:
        stated = sum(len(index.statements[id_].text) for id_ in index.made_from.get(entry.id, ()))
        return stated >= _MOSTLY * len(entry.content.text.text) > 0

    noted = (cache.records[id_] for id_ in cache.index(NoteIndex).made_from.get(record.id, ()))
    if is_all_facts(record) or any(note.header.status == "pending" for note in noted):
        return False
    if record.content.kind == "assistant":
        before, current = cache.index(Conversations).beside(record, -1), facts_by_statement(cache, settings.scope)
        old = [index.statements[id_] for id_ in record.content.saw if id_ in index.statements and id_ not in current]
        old += outdated_in(cache, settings.scope, [before.id] if before else [])
        is_echo = before and is_all_facts(before) and len(text.text) < 3 * len(before.content.text.text)
        if is_echo or any(each.is_repeated_in(text.text) for each in old):
            return False
    return cache.shows(record, settings.scope) and settings.handling(record.content.text.text) == "keep"
