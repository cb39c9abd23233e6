"""Finds the one record that a model describes in a few words."""

from collections.abc import Sequence
from itertools import islice

from memveil._recall.query import read_query
from memveil._recall.search import search
from memveil._settings import Settings
from memveil._text.terms import terms_in, terms_of
from memveil_retention._interface.records import Record, RecordCache

_MOST_HITS = 20


def described(cache: RecordCache, what: str, settings: Settings) -> Record | None:
    """By keyword, since a near meaning is another thing. A fact comes before a note, and that before an entry."""
    query, terms = read_query(what, cache, settings), terms_in(what)
    matches = islice(search(cache, query, settings.scope, layers=["journal", "note", "fact"]), _MOST_HITS)
    texts = ((match, terms_of(match.record.content.text)) for match in matches)
    found = [match for match, its in texts if not query.terms.isdisjoint(its) and _covers(its, terms)]
    best = min(found, key=lambda match: (not match.fact, match.record.header.layer != "note"), default=None)
    return best.record if best else None


def _covers(record: Sequence[str], asked: Sequence[str]) -> bool:
    """One shared word of several is a different thing: "allergic to cats" must not take "allergic to peanuts"."""
    shared = len(set(record) & set(asked))
    return shared > min(len(set(record)), len(set(asked))) / 2 or not shared
