"""What one user can recall: from their own cache, and from those of the teams that they are in at this moment."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from memveil._recall.block import Candidate, compose
from memveil._recall.choose import choose, choose_for_a_team
from memveil._recall.corpus import Corpus
from memveil._recall.known_values import said_again
from memveil._recall.lines import Lines
from memveil._recall.query import Query, prepare
from memveil._recall.relevance import relevant, searched, strength
from memveil._recall.rerank import reranked
from memveil._recall.search import search, with_updates
from memveil._records.documents import PASSAGES_A_PAGE, documents_on, overview, passages_of
from memveil._records.updates import later_than
from memveil._records.values import vaulted
from memveil._results import Hit, MemoryBlock
from memveil._settings import Settings
from memveil._text.terms import terms_in
from memveil_redaction import Redacted
from memveil_redaction._interface.redacting import Placeholder, observed
from memveil_retention._interface.records import Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_TEAM_HITS = 4


@dataclass(frozen=True)
class Source:
    subject: Subject
    team: str | None = None
    tag: str = ""  # goes before a team's placeholders, which are numbered apart from everyone else's

    def placeholder(self, each: Placeholder) -> Placeholder:
        return replace(each, type=self.tag + each.type)

    def marked(self, text: Redacted) -> Redacted:
        return text.renumber({each: self.placeholder(each) for each in text.placeholders}) if self.tag else text

    def marked_line(self, line: Candidate) -> Candidate:
        text = self.marked(line.text) if isinstance(line.text, Redacted) else line.text
        return replace(line, text=text, later=[*map(self.marked_line, line.later)])


class Recall:
    """Make one for each read. No two caches are ever held at once."""

    def __init__(self, store: Store, settings: Settings, own: Source) -> None:
        self._store = store
        self._settings = settings
        self._sources = [own]
        for membership in store.teams.of(own.subject):
            if membership.role and (team := store.get(membership.team)):
                number = len(self._sources)
                self._sources.append(Source(team, membership.team_name, f"TEAM{number if number > 1 else ''}_"))

    @observed("recall")
    def hits(
        self,
        text: str,
        limit: int,
        layers: Collection[str] | None,
        thread: str | None,
        between: tuple[datetime, datetime] | None,
        tags: Collection[str],
    ) -> list[Hit]:
        settings, found = self._settings, []
        for source, query in self._queries(text, in_a_turn=False):
            with self._store.read(source.subject) as cache:
                wanted = searched(query, settings) if layers is None else layers
                matches = search(
                    cache,
                    query,
                    settings.scope,
                    layers=wanted,
                    thread=thread,
                    between=between,
                    tags=tags,
                    depth=2 * limit,
                    links=settings.links,
                )
                ranked = reranked(matches, cache, query, settings.reranker)
                is_filtered = thread is not None or between or tags
                best = islice(ranked if is_filtered else with_updates(ranked, cache, settings.scope, wanted), limit)
                is_alone = len(self._sources) == 1
                found.append(
                    [
                        (
                            0 if is_alone else -strength(m, query, cache.index(Corpus), settings),
                            m.hit(source.marked, source.team),
                        )
                        for m in best
                    ]
                )
        # Ranks on two caches can't be compared, so each keeps its order and the stronger match goes next.
        return [hit for _, hit in islice(heapq.merge(*found, key=lambda pair: pair[0]), limit)]

    @observed("recall")
    def choose(
        self, text: str, thread: str | None, in_thread: Collection[str], *, is_first: bool, in_a_turn: bool
    ) -> dict[str, list[str]]:
        """The ids for each section of the block. `in_thread` marks the messages that the model has anyway."""
        ids: dict[str, list[str]] = {}
        for source, query in self._queries(text, in_a_turn=in_a_turn):
            with self._store.read(source.subject) as cache:
                if source.team is None:
                    sections = choose(cache, query, thread, in_thread, self._settings, is_first=is_first)
                else:
                    sections = choose_for_a_team(cache, query, self._settings, len(self._sources) - 1)
            for name, records in sections.items():
                ids.setdefault(name, []).extend(record.id for record in records)
        return ids

    @observed("recall")
    def look_up(self, text: str) -> list[str]:
        ids = []
        for source, query in self._queries(text, in_a_turn=True):
            with self._store.read(source.subject) as cache:
                found = relevant(cache, query, (), self._settings)[: _TEAM_HITS if source.team else None]
                ids += [each.id for each in found]
        return ids

    def open(self, id_: str, page: int) -> list[str]:
        """A document by the start of its id: at page 0 the passages of its overview, then its pages in order."""
        for source in self._sources:
            with self._store.read(source.subject) as cache:
                for document in (
                    each for each in documents_on(cache, self._settings.scope) if id_ and each.id.startswith(id_)
                ):
                    if page <= 0:
                        return [document.id, *(passage.id for passage, _ in overview(cache, document))]
                    return [
                        each.id
                        for each in passages_of(cache, document)[(page - 1) * PASSAGES_A_PAGE :][:PASSAGES_A_PAGE]
                    ]
        return []

    def block(self, ids: Mapping[str, Sequence[str]], said: Sequence[str], *, hide_vault: bool = False) -> MemoryBlock:
        """`ids` are by section. `said` holds the texts of the user's live messages, oldest first."""
        settings, candidates, shown = self._settings, list[Candidate](), dict[Placeholder, str]()
        asked = terms_in(said[-1][-2000:] if said else "")
        for source in self._sources:
            with self._store.read(source.subject) as cache:
                sections = {name: cache.readable(each, settings.scope) for name, each in ids.items()}
                records = [record for section in sections.values() for record in section]
                records += later_than(cache, settings.scope, records)
                values = {} if hide_vault else vaulted(cache, records, settings.scope)
                wanted = {each for record in records for each in record.content.text.placeholders} - values.keys()
                values = said_again(cache, wanted, said, settings) | values
                lines = Lines(cache, settings, {*asked, *map(str, values)}, source.team)
                found = (line for name, section in sections.items() for line in lines.of(name, section))
                candidates += map(source.marked_line, found) if source.tag else found
                shown |= {source.placeholder(each): value for each, value in values.items()}
        return compose(candidates, shown, settings.budget)

    def _queries(self, text: str, *, in_a_turn: bool) -> Iterator[tuple[Source, Query]]:
        earlier = None
        for source in self._sources:
            query = prepare(self._store, self._settings, source.subject, text, earlier, in_a_turn=in_a_turn)
            earlier = query if query.gist.topics else earlier
            yield source, query
