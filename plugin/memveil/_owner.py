"""What users and teams have in common: facts to read, search, and documents."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from memveil._arguments import identifier, is_a_span, strings
from memveil._records.documents import described_on, read
from memveil._results import Hit, StoredDocument
from memveil._services.forgetting.deletion import Deletion
from memveil._services.tags import checked_tags
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_retention._interface.records import RecordCache, Subject

if TYPE_CHECKING:
    from memveil._graph.checkpoints.savers import Savers
    from memveil._recall.recall import Recall
    from memveil._services.worker import Worker
    from memveil_retention._interface.store import Store


class MemoryOwner(ABC):
    def __init__(self, store: Store, settings: Settings, worker: Worker, savers: Savers, id_: str) -> None:
        self._store = store
        self._settings = settings
        self._worker = worker
        self._savers = savers
        self._deletion = Deletion(store, settings, savers)
        self._id = id_

    def recall(
        self,
        query: str,
        limit: int = 10,
        layers: Iterable[str] | None = None,
        *,
        thread: str | None = None,
        between: tuple[datetime, datetime] | None = None,
        tags: Iterable[str] | None = None,
    ) -> list[Hit]:
        """Search by keyword and by meaning, best first. A name finds its placeholder, and "last week" favours it.

        `layers` are any of "journal", "note", "fact", "document" and "summary"; by default, the last only for a
        broad question. A fact or a note is followed by what may have changed it. A user also finds what their
        teams keep. With `tags`, it searches only what has them all.
        """
        from memveil._recall.corpus import LAYERS

        if not isinstance(query, str) or not isinstance(limit, int) or limit < 0:
            raise InputError("recall() takes a query that is a str, and a limit of 0 or more.")
        if between is not None and not is_a_span(between):
            raise InputError("between= takes a start and an end that are aware datetimes, in that order.")
        wanted = None if layers is None else strings(layers, "layers=")
        if not set(wanted or ()) <= set(LAYERS):
            raise InputError(f"layers= takes any of: {', '.join(LAYERS)}.")
        tags = checked_tags(tags)
        thread, subject = None if thread is None else identifier(thread, "thread"), self._subject()
        return self._recall(subject).hits(query, min(limit, 2**31), wanted, thread, between, tags) if subject else []

    def documents(self) -> list[StoredDocument]:
        """Each with its one-line abstract, the most recently added last."""
        with self._cache() as cache:
            found = described_on(cache, self._settings.scope) if cache else []
        return [*map(self._marked, found)]

    def read_document(self, document_id: str, depth: Literal["abstract", "overview", "full"] = "full") -> str:
        """One line, a line for each main section, or the whole redacted text."""
        if depth not in ("abstract", "overview", "full"):
            raise InputError("depth= takes one of: abstract, overview, full.")
        with self._cache() as cache:
            text = read(cache, self._settings.scope, document_id, depth) if cache else None
        if text is None:
            raise InputError("There is no such document. Pass the .id of one of documents().")
        return self._tagged(text)

    @abstractmethod
    def _subject(self) -> Subject | None: ...

    @abstractmethod
    def _recall(self, subject: Subject) -> Recall: ...

    def _tagged(self, text: str) -> str:
        return text

    def _marked(self, document: StoredDocument) -> StoredDocument:
        return replace(document, title=self._tagged(document.title), abstract=self._tagged(document.abstract))

    @contextmanager
    def _cache(self) -> Iterator[RecordCache | None]:
        if subject := self._subject():
            with self._store.read(subject) as cache:
                yield cache
        else:
            yield None
