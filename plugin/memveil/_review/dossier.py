"""What is kept about one user, in every scope, with the expiry of each thing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from memveil._records.documents import PASSAGE, body, passages_of
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import live_facts
from memveil._results import Fact
from memveil_redaction import Redacted
from memveil_retention._interface.records import Erased, Record, RecordCache

if TYPE_CHECKING:
    from memveil._memory import Memory


@dataclass(frozen=True)
class Row:
    record: Record
    expires: datetime | None


@dataclass(frozen=True)
class FactRow:
    fact: Fact
    state: str
    scope: str | None
    expires: datetime | None
    history: Sequence[Fact]
    sources: Sequence[Record]


@dataclass(frozen=True)
class ThreadRow:
    name: str
    entries: int
    used: datetime
    has_checkpoints: bool
    expires: datetime | None  # of its checkpoints, or else of its last entry


class Dossier:
    """Raises `Erased` for a user who is not there."""

    def __init__(self, memory: Memory, user_id: str) -> None:
        self._store = memory._store
        if not (subject := self._store.find(user_id)):
            raise Erased
        self.subject = subject

    def counts(self) -> dict[str, int]:
        """By layer, with what is hidden. Facts are counted by their statements."""
        with self._cache() as cache:
            counts = Counter[str](h.layer for h in cache.lineage.headers.values() if h.layer != "placeholder")
        return dict(sorted((counts + Counter(thread=len(self._store.threads.all(self.subject)))).items()))

    def facts(self) -> list[FactRow]:
        with self._cache() as cache:
            return [_fact(fact, cache) for fact in live_facts(cache)]

    def rows(self, *layers: str) -> list[Row]:
        """The newest first."""
        with self._cache() as cache:
            live = [r for r in cache.records.values() if r.header.layer in layers and cache.is_live(r)]
            live.sort(key=lambda record: record.order, reverse=True)
            return [Row(r, None if r.header.layer == "vault" else cache.expires(r.header)) for r in live]

    def documents(self) -> list[tuple[Row, list[tuple[str, Redacted]]]]:
        """Each with the ids and texts of its passages."""
        titles = (each for each in self.rows("document") if each.record.content.kind != PASSAGE)
        with self._cache() as cache:
            return [(row, [(each.id, body(each)) for each in passages_of(cache, row.record)]) for row in titles]

    def thread_names(self, marks: Collection[str]) -> list[str]:
        names = (thread.name for thread in self._store.threads.all(self.subject))
        return [name for name in names if self.subject.thread_mark(name) in marks]

    def hidden(self) -> list[Record]:
        """What can still be restored."""
        with self._cache() as cache:
            records = (r for r in cache.records.values() if r.header.layer != "summary" and cache.is_in_grace(r.header))
            return sorted(records, key=lambda record: record.order, reverse=True)

    def scopes(self) -> list[str]:
        with self._cache() as cache:
            return sorted({record.content.scope for record in cache.records.values() if record.content.scope})

    def threads(self) -> list[ThreadRow]:
        entries = [row for row in self.rows("journal") if row.record.content.thread]
        counts = Counter(str(row.record.content.thread) for row in entries)
        last = {str(row.record.content.thread): row for row in reversed(entries)}
        found = {name: ThreadRow(name, counts[name], r.record.header.at, False, r.expires) for name, r in last.items()}
        for thread in (each for each in self._store.threads.all(self.subject) if not each.expired):
            found[thread.name] = ThreadRow(thread.name, counts[thread.name], thread.used, True, thread.ends)
        return sorted(found.values(), key=lambda row: row.used, reverse=True)

    @contextmanager
    def _cache(self) -> Iterator[RecordCache]:
        with self._store.read(self.subject) as cache:
            cache.open_all()
            yield cache


def _fact(merged: FactHistory, cache: RecordCache) -> FactRow:
    held = None if merged.is_outdated else merged.at(cache.now)
    fact, header = (held or merged).fact, (held or merged).holds.record.header
    state = (
        "pending" if header.status == "pending" else "ended" if not held else "resident" if fact.resident else "demoted"
    )
    # An edit has no entry, so it shows those of the versions before it.
    ids = fact.sources or dict.fromkeys(id_ for each in merged.statements for id_ in each.record.header.sources)
    sources = [record for id_ in ids if (record := cache.records.get(id_)) and cache.is_live(record)]
    return FactRow(fact, state, merged.holds.voice.scope, cache.expires(header), merged.history(), sources)
