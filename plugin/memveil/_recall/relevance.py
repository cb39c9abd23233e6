"""Which matches bear on a turn."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from memveil._recall.corpus import Corpus
from memveil._recall.query import Query, by_keyword
from memveil._recall.rerank import reranked
from memveil._recall.search import Match, search
from memveil._records.facts.index import FactIndex, facts_by_statement, outdated_in
from memveil._records.journal import Conversations
from memveil._settings import Settings
from memveil._text.terms import identifiers_in, terms_of
from memveil._text.words import is_light
from memveil._understanding.protocols import Signal
from memveil_retention._interface.records import Record, RecordCache

MOST_HITS = 8
_MOST_OF_TOOLS = 3
_CANDIDATES = 40
_FOLLOWED_UP = 3  # the first hits, for which a later revision is looked for
# A match is relevant by its margin in meaning, to which up to two shared words add; or by its words alone.
_MARGIN = 0.07
_FOR_A_WORD = 0.2
_SHARE_OF_WORDS = 0.45
_FEW_WORDS = 4
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_MOSTLY = 0.7


def relevant(cache: RecordCache, query: Query, shown: Collection[str], settings: Settings) -> list[Record]:
    """The best matches that bear on the query, less the statements and the marks of messages in `shown`."""
    matches: Iterator[Match] = (
        m
        for m in search(cache, query, settings.scope, links=settings.links)
        if m.record.id not in shown and m.record.header.mark not in shown
    )
    matches = reranked(matches, cache, query, settings.reranker)
    conversations, hits = cache.index(Conversations), dict[str, Record]()  # by text: what was said twice comes once
    for match in islice(matches, _CANDIDATES):
        if len(hits) >= MOST_HITS:
            break
        if not _is_relevant(match, query, cache.index(Corpus), settings):
            continue
        if _is_a_tools(match.record) and sum(map(_is_a_tools, hits.values())) >= _MOST_OF_TOOLS:
            continue
        revisions = _revisions(match.record, cache, settings) if len(hits) < _FOLLOWED_UP else []
        for record in [*revisions, *_exchange(match.record, conversations)]:
            text = record.content.text.text
            if text != query.text and record.header.mark not in shown and _may_be_shown(record, cache, settings):
                hits.setdefault(text, record)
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
    if record.header.layer != "journal" or record.content.kind != "user":
        return []
    corpus, text = cache.index(Corpus), record.content.text.slice(0, 300)
    query = replace(by_keyword(text), vector=corpus.vector_of(record))
    later = search(cache, query, settings.scope, layers=["journal"], between=(record.header.at, _END_OF_TIME))
    said = (m for m in islice(later, 12) if m.record.content.kind == "user" and m.record.order > record.order)
    changed = (m for m in said if settings.reader.shows(m.record.content.text.text[:300], Signal.CHANGE))
    return [match.record for match in changed if _is_relevant(match, query, corpus, settings)][:1]


def _is_relevant(match: Match, query: Query, corpus: Corpus, settings: Settings) -> bool:
    return any(strength(each, query, corpus, settings) >= _MARGIN for each in (match, match.through) if each)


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
    is_asked_for = match.is_in_period or (query.is_broad and match.record.content.kind.startswith("cluster"))
    return max(found, _MARGIN) if is_exact or is_asked_for or share >= _SHARE_OF_WORDS else found


def _may_be_shown(record: Record, cache: RecordCache, settings: Settings) -> bool:
    """Not an entry that only states facts, nor a reply that echoes one or repeats an old version."""
    if record.header.layer in ("fact", "document"):
        return True
    index, text = cache.index(FactIndex), record.content.text

    def is_all_facts(entry: Record) -> bool:
        stated = sum(len(index.statements[id_].text) for id_ in index.made_from.get(entry.id, ()))
        return stated >= _MOSTLY * len(entry.content.text.text) > 0

    if is_all_facts(record):
        return False
    if record.content.kind == "assistant":
        before, current = cache.index(Conversations).beside(record, -1), facts_by_statement(cache, settings.scope)
        old = [index.statements[id_] for id_ in record.content.saw if id_ in index.statements and id_ not in current]
        old += outdated_in(cache, settings.scope, [before.id] if before else [])
        is_echo = before and is_all_facts(before) and len(text.text) < 3 * len(before.content.text.text)
        if is_echo or any(each.is_repeated_in(text.text) for each in old):
            return False
    return cache.shows(record, settings.scope) and settings.handling(record.content.text.text) == "keep"
