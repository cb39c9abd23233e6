"""One transaction on one subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from memveil_redaction.redacted import Redacted
from memveil_retention.gate import Gate
from memveil_retention.record import Header, Record
from memveil_retention.shelf import Shelf

if TYPE_CHECKING:
    from memveil_retention.data_store import DataStore
    from memveil_retention.key_store import SubjectRows


class Change:
    """While it is open nobody else can write or delete, so what `shelf` shows still stands at the commit."""

    def __init__(self, shelf: Shelf, rows: SubjectRows) -> None:
        self.shelf = shelf
        self.counters = shelf.subject.counters
        self.gate = Gate(shelf, self.counters)
        self.destroyed: list[Header] = []
        self.retired: list[Header] = []  # the destroyed, and the old versions of the revised
        self._rows = rows
        self._marks: set[str] = set()
        self._threads = 0

    def group(self, statement: str, fact: str) -> None:
        """Note that a statement confirms or replaces a fact."""
        self._rows.group(statement, fact)

    def revise(self, record: Record, text: Redacted) -> None:
        """Keep a record's id and lineage, with less text. The key of the old text is destroyed."""
        self.retired.append(record.header)
        self.refuse([record.id])
        self.gate.revise(record, text)

    def touch(self, record: Record, at: datetime) -> None:
        """Start a record's time to live anew."""
        self._rows.touch(record.id, at)

    def destroy(self, ids: Iterable[str]) -> list[Header]:
        """Destroy records, with all that derives from them and all that only they used."""
        lineage = self.shelf.lineage
        for sealed in self.gate.sealed:  # what this change adds may use the same placeholders
            lineage.add(sealed.header)
        doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.with_derived(ids))]
        self.destroyed += doomed
        self.retired += doomed
        return doomed

    def forget(self, ids: Iterable[str]) -> None:
        """As `destroy`, with the checkpoints that hold their text. Their messages are never written back."""
        # The ids tell a run in flight that something in its prompt is gone.
        self.refuse(mark for header in self.destroy(ids) for mark in (header.id, header.mark) if mark)
        self.destroy_threads(header.thread for header in self.retired if header.thread)

    def destroy_threads(self, marks: Iterable[str]) -> None:
        if doomed := set(marks):
            self._threads += self._rows.destroy_threads(doomed)

    def refuse(self, marks: Iterable[str]) -> None:
        """Leave a content-free mark that a record, message or thread was forgotten."""
        self._marks.update(marks)

    def commit(self, data: DataStore) -> None:
        # Ciphertext first: if the keys then fail to commit, it is noise.
        data.put(self.shelf.subject.id, self.gate.sealed)
        self._rows.destroy(self.retired)
        self._rows.add(self.gate.sealed)
        self._rows.forget(self._marks)
        self._rows.advance(self.counters, deleted=bool(self.retired or self._marks))

    @property
    def counts(self) -> Counter[str]:
        return Counter(header.layer for header in self.destroyed) + Counter(thread=self._threads)
