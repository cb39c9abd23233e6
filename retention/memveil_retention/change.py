"""One transaction on one subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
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

    def group(self, statement: str, fact: str) -> None:
        """Note that a statement confirms or replaces a fact."""
        self._rows.group(statement, fact)

    def revise(self, record: Record, text: Redacted) -> None:
        """Keep a record's id and lineage, with less text. The key of the old text is destroyed."""
        self.retired.append(record.header)
        self.refuse([record.id])
        self.shelf.lineage.add(self.gate.revise(record, text).header)

    def forget(self, ids: Iterable[str]) -> None:
        """Destroy records with all that derives from them, and stop their messages from being written back."""
        lineage = self.shelf.lineage
        doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.with_derived(ids))]
        self.destroyed += doomed
        self.retired += doomed
        # The ids tell a run in flight that something in its prompt is gone.
        self.refuse(mark for header in doomed for mark in (header.id, header.mark) if mark)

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
        return Counter(header.layer for header in self.destroyed)
