"""A question, made ready for the index. It stores nothing."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from memveil._recall.known_values import names_in, other_values_in
from memveil._recall.vectors import attach, fill, store_the_index
from memveil._settings import Settings
from memveil._text.dates import Period, period_in
from memveil._text.terms import identifiers_in, terms_in, terms_of
from memveil._understanding.protocols import Gist
from memveil_redaction import DetectorError, ModelError, Redacted
from memveil_redaction._interface.redacting import RawText
from memveil_retention._interface.records import RecordCache, Subject

if TYPE_CHECKING:
    from memveil._models.embedding import Column
    from memveil_retention._interface.store import Store

log = logging.getLogger("memveil")

_LONGEST = 2000  # characters from each end
_CAUGHT_UP_IN_A_TURN = 8


@dataclass(frozen=True)
class Query:
    """The terms of a group are alternatives, such as the placeholders that a name may mean."""

    groups: Sequence[Collection[str]] = field(repr=False)
    text: str = field(default="", repr=False)  # with the placeholder of each known name
    names: Collection[str] = ()
    period: Period | None = None
    gist: Gist = field(default_factory=Gist, repr=False)
    vector: Column | None = field(default=None, repr=False)
    floor: float = 0.0

    @property
    def terms(self) -> set[str]:
        return {term for group in self.groups for term in group}


def by_keyword(text: Redacted) -> Query:
    return Query([[term] for term in dict.fromkeys(terms_of(text))])


def read_query(text: str, cache: RecordCache, settings: Settings) -> Query:
    """Without its gist and its vector, so it runs no model."""
    if len(text) > 2 * _LONGEST:
        text = f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    period = period_in(text, cache.now)
    period = period if period and period.start < cache.now.replace(hour=0, minute=0, second=0, microsecond=0) else None
    groups: dict[str, list[str]] = {term: [term] for term in [*terms_in(text), *identifiers_in(text)]}
    named = names_in(text, cache.values.placeholders)
    if any(placeholder.type != "PERSON" for placeholder in cache.values.record_ids):
        named |= other_values_in(text, cache.values.placeholders, settings.redactor)
    for placeholder, shown in sorted(named.items(), key=lambda pair: -len(pair[1])):
        value = shown.partition(" (person ")[0]
        groups.setdefault(" ".join(terms_in(value)), []).append(str(placeholder))
        text = re.sub(rf"(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])", str(placeholder), text)
    return Query(list(groups.values()), text, [*map(str, named)], period)


def prepare(
    store: Store, settings: Settings, subject: Subject, text: str, earlier: Query | None, *, in_a_turn: bool
) -> Query:
    """With its gist and vector, which an `earlier` query of this text may give, and with the records' vectors made.

    A turn waits for no `embedder=` to catch up, and goes by keyword alone if that fails.
    """
    with store.read(subject) as cache:
        query, known, is_empty = read_query(text, cache, settings), [cache.values.placeholders], not cache.records
    if is_empty or not text.strip():
        return query
    with suppress(DetectorError):  # the flush tells of a missing model
        query = replace(query, gist=earlier.gist if earlier else settings.reader.gist(query.text))
    if not (embedding := settings.embedding):
        return query
    vector = earlier.vector if earlier else None
    try:
        if not in_a_turn:
            fill(embedding, store, subject)
            store_the_index(embedding, store, subject)
        elif not embedding.embedder:
            fill(embedding, store, subject, most=_CAUGHT_UP_IN_A_TURN)
        if vector is None:
            shown = query.text
            if embedding.embedder:  # it may be anywhere, so it gets what the whole redactor leaves
                shown = settings.redactor.redact_turn([RawText(text, _LONGEST)], known).texts[0].text
            vector = embedding.query(re.sub(r"\[[A-Z_]+-\d+\]", "", shown))
        with store.read(subject) as cache:
            attach(embedding, store, cache)
    except (ModelError, DetectorError) as error:
        if not in_a_turn:
            raise
        log.warning("memveil: this turn recalls by keyword only. %s", error)
        return query
    return replace(query, vector=vector, floor=embedding.floor)
