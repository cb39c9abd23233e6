"""Hybrid search: keywords and meaning, fused by reciprocal rank."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

import numpy as np

from memveil._models.embedding import Column
from memveil._recall.corpus import LAYERS, Corpus
from memveil._recall.links import SEEDS, linked
from memveil._recall.query import Query
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import FactIndex, facts_by_statement
from memveil._records.notes import NoteIndex, readable_notes
from memveil._records.updates import updates_to
from memveil._results import Hit
from memveil_redaction import Redacted
from memveil_retention._interface.records import STATED, Record, RecordCache

_K = 20
_DEPTH = 100  # of each ranking
_MOST_TERMS = 32
_TOLD_AFTERWARDS = timedelta(days=7)  # what happened on a date is often told in the days after it
_FOR_THE_SPEAKER = 1.7
_FULL, _FOR_LENGTH = 24, 0.2  # terms, and the power of an entry's share of them
_FOR_TELLING = 1.35
_FOR_THE_CLEAR_BEST = 1.6  # by its words and by its own meaning, so that its neighbours don't outrank it
_FOR_A_LEVEL = 0.15
_FOR_EVER = 1e12  # seconds
_LEAST_SIMILARITY = 0.2


@dataclass(frozen=True)
class Match:
    record: Record
    fact: FactHistory | None
    is_in_period: bool = False
    through: "Match | None" = None  # the match that it shares a person or a thing with

    def hit(self, marked: Callable[[Redacted], Redacted], team: str | None) -> Hit:
        if self.fact:
            fact = self.fact.fact
            return Hit(
                id=fact.id, text=marked(self.fact.text).text, layer="fact", sources=fact.sources, at=fact.at, team=team
            )
        header = self.record.header
        text, sources = marked(self.record.content.text).text, header.sources or (header.id,)
        return Hit(id=header.id, text=text, layer=header.layer, sources=sources, at=header.at, team=team)


def search(
    cache: RecordCache,
    query: Query,
    scope: str | None,
    *,
    layers: Collection[str],
    thread: str | None = None,
    between: tuple[datetime, datetime] | None = None,
    tags: Collection[str] = (),
    depth: int = 0,
    links: bool = False,
) -> Iterator[Match]:
    """What the scope may read, best first. A fact comes once, and an old version never."""
    corpus, facts = cache.index(Corpus), facts_by_statement(cache, scope) if "fact" in layers else {}
    notes = {each.says: each.record for each in readable_notes(cache, scope)}.values() if "note" in layers else ()
    stated = frozenset([*facts, *(each.id for each in notes if _entry_or(each, cache, layers) is each)])
    reader = (scope, frozenset(layers), cache.retention, stated, int(cache.now.timestamp() // 3600))
    view = corpus.view(reader, cache.now.timestamp(), partial(_visible, corpus, cache, scope, layers, stated))
    visible = view.visible
    wanted, depth = visible, max(depth, _DEPTH)
    if thread is not None:
        wanted = wanted & (corpus.column("thread") == corpus.code(cache.subject.thread_mark(thread)))
    if tags:
        wanted = wanted & corpus.tagged(tags)
    if between:
        wanted = wanted & _within(corpus, *between)

    known = [group for group in query.groups if corpus.holds(group)]
    by_keyword = corpus.by_keyword(sorted(known, key=corpus.rarity)[-_MOST_TERMS:], view)
    alone = in_context = np.zeros(len(visible))
    if query.vector is not None:
        alone, in_context = corpus.by_meaning(query.vector, view)
    least = query.floor + _LEAST_SIMILARITY * (1 - query.floor)
    is_near = (np.maximum(alone, in_context) >= least) | (by_keyword > 0)

    rankings = [_best(by_keyword, wanted, depth), _best(in_context, wanted & is_near, depth)]
    in_period = np.zeros(len(visible), bool)
    if period := query.period:
        in_period = wanted & _within(corpus, period.start, period.end + _TOLD_AFTERWARDS * period.is_on_calendar)
        rankings += [_best(by_keyword, in_period, depth), _best(in_context + 2, in_period, depth)]
    if len(exact := corpus.rows_with(term for term in query.terms if term[0] == "#")):
        rankings += 2 * [_best(by_keyword, wanted & (np.bincount(exact, minlength=len(visible)) > 0), depth)]
    if query.gist.is_broad and "summary" in layers:  # the higher a node stands in the tree, the more it covers
        summaries = wanted & (corpus.column("layer") == LAYERS.index("summary") + 1)
        heights = sum(level * (corpus.column("role") == corpus.code(f"cluster {level}")) for level in range(1, 8))
        rankings += 2 * [_best(in_context + 2 + _FOR_A_LEVEL * heights, summaries, depth)]
    fused = fuse(rankings)
    rows = np.fromiter(fused, np.intp)
    scores = np.fromiter(fused.values(), float) * np.where(_is_the_speaker(corpus, query, rows), _FOR_THE_SPEAKER, 1)
    # In a real chat most messages are a few words that tell nothing, and they match by their neighbours.
    lengths = np.where(
        corpus.column("layer")[rows] == LAYERS.index("journal") + 1, corpus.column("length")[rows], _FULL
    )
    scores *= (np.clip(lengths, 1, _FULL) / _FULL) ** _FOR_LENGTH
    scores *= np.where([_tells_something(cache, corpus.records[row]) for row in rows], _FOR_TELLING, 1)

    if len(rows) and rankings[0][:1] == (nearest := _best(alone, wanted, 1) or rankings[0][:1]) and not period:
        scores[np.isin(rows, nearest)] *= _FOR_THE_CLEAR_BEST

    # "Noted." stands between matches, and has nothing of its own.
    is_filler = (corpus.column("length")[rows] < 2) & (corpus.column("role")[rows] == corpus.code("assistant"))
    if is_filler.any():
        scores[is_filler & ~np.isin(rows, corpus.rows_with(query.terms))] /= 2

    seen = set()

    def match_at(row: int, through: Match | None = None) -> Match | None:
        if not (record := corpus.records[row]) or not cache.shows(record, scope):
            return None
        fact = facts.get(record.id)
        if (id_ := fact.id if fact else record.id) in seen:
            return None
        seen.add(id_)
        return Match(fact.wording.record if fact else record, fact, bool(in_period[row]), through)

    ranked = filter(None, map(match_at, rows[np.lexsort((-rows, -alone[rows], -scores))]))
    if links:
        yield from (seeds := list(islice(ranked, SEEDS)))
        for seed in seeds:
            yield from filter(
                None,
                (match_at(row, seed) for row in linked(seed.record, corpus, wanted, alone + by_keyword, query.terms)),
            )
    yield from ranked


def with_updates(
    matches: Iterable[Match], cache: RecordCache, scope: str | None, layers: Collection[str]
) -> Iterator[Match]:
    """Each fact and note is followed by what may have changed it, and so is an entry that stands for its note."""
    facts, seen = facts_by_statement(cache, scope), set[str]()
    for match in matches:
        has_updates = match.record.header.layer in STATED or "note" in layers
        later = updates_to(cache, scope, match.record).later if has_updates else []
        for each in [match, *(Match(_entry_or(record, cache, layers), facts.get(record.id)) for record in later)]:
            yield from [each] * (each.record.id not in seen)
            seen.add(each.record.id)


def _entry_or(record: Record, cache: RecordCache, layers: Collection[str]) -> Record:
    """While a note's entry is searched too, that stands for it, so that the same words don't come twice."""
    is_covered = record.header.layer == "note" and "journal" in layers and record.header.sources
    entry = cache.records.get(record.header.sources[0]) if is_covered else None
    return entry if entry and cache.is_live(entry) else record


def fuse(rankings: Sequence[Sequence[int]]) -> dict[int, float]:
    """Reciprocal rank fusion."""
    fused: dict[int, float] = {}
    for ranking in rankings:
        for rank, row in enumerate(ranking, _K + 1):
            fused[row] = fused.get(row, 0) + 1 / rank
    return fused


def _best(scores: Column, among: Column, depth: int) -> list[int]:
    """The rows with the highest scores above 0, and the newer of two equals."""
    rows = np.flatnonzero(among & (scores > 0))
    if len(rows) > depth:
        rows = rows[scores[rows] >= np.partition(scores[rows], -depth)[-depth]]
    best: list[int] = rows[np.argsort(scores[rows], kind="stable")[::-1][:depth]].tolist()
    return best


def _visible(
    corpus: Corpus, cache: RecordCache, scope: str | None, layers: Collection[str], stated: Collection[str]
) -> tuple[Column, float]:
    visible, until = np.zeros(len(corpus.records), bool), np.inf
    for layer in {*layers} - {*STATED}:
        keep = cache.retention.of(layer).keep
        ends = corpus.column("since") + (_FOR_EVER if keep is None else keep.total_seconds())
        live = (corpus.column("layer") == LAYERS.index(layer) + 1) & (ends > cache.now.timestamp())
        visible, until = visible | live, ends.min(where=live, initial=until)
    visible &= (corpus.column("scope") == 0) | (corpus.column("scope") == corpus.code(scope))
    visible[[corpus.row_of[id_] for id_ in stated]] = True
    return visible, float(until)


def _tells_something(cache: RecordCache, record: Record | None) -> bool:
    """Of the entries, those in which the reader found a fact or a note."""
    if not record or record.header.layer != "journal":
        return True
    return any(index.made_from.get(record.id) for index in (cache.index(FactIndex), cache.index(NoteIndex)))


def _within(corpus: Corpus, start: datetime, end: datetime) -> Column:
    return (start.timestamp() <= corpus.column("at")) & (corpus.column("at") < end.timestamp())


def _is_the_speaker(corpus: Corpus, query: Query, rows: Column) -> Column:
    found = corpus.column("role")[rows] == (corpus.code("assistant") if query.gist.asks_for_a_reply else -1)
    for code in {corpus.code(term) for term in query.terms} - {-1}:
        found |= corpus.column("speaker")[rows] == code
    return np.asarray(found)
