"""Records that share a person or a thing. The links are only the keyword index, read another way."""

from collections.abc import Collection, Iterator

from memveil._models.embedding import Column
from memveil._recall.corpus import Corpus
from memveil._text.terms import identifiers_in, terms_in
from memveil._text.words import words_in
from memveil_retention._interface.records import Record

SEEDS = 3  # the best matches, whose links are followed
_HOPS = 2
_MOST_HOLDERS = 12  # a name that is everywhere links nothing
_READ = 600  # characters


def linked(seed: Record, corpus: Corpus, wanted: Column, nearness: Column, asked: Collection[str]) -> Iterator[int]:
    """The rows of two hops: each time the linked record that is nearest to the query."""
    followed, visited, record = set(asked), {corpus.row_of.get(seed.id)}, seed
    for _ in range(_HOPS):
        things = {thing for thing in _things(record) - followed if len(corpus.holders(thing)) <= _MOST_HOLDERS}
        rows = {row for thing in things for row in corpus.holders(thing) if wanted[row]} - visited
        # A statement and its own entry share everything, and tell nothing new.
        rows = {row for row in rows if (other := corpus.records[row]) and not _is_the_same(record, other)}
        if not rows or not (reached := corpus.records[row := max(rows, key=lambda row: (nearness[row], row))]):
            return
        yield row
        followed, visited, record = followed | things, visited | {row}, reached


def _things(record: Record) -> set[str]:
    """People are their placeholders, so two with one surname stay two."""
    text = record.content.text.slice(0, _READ)
    names = (term for word in words_in(text.text) if word.is_name for term in terms_in(word.written))
    return {*map(str, text.placeholders), *identifiers_in(text.text), *names}


def _is_the_same(one: Record, other: Record) -> bool:
    return one.id in other.header.sources or other.id in one.header.sources
