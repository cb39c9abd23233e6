"""One turn of one user: what is recalled before it, and the one commit after it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Self

from memveil._recall.recall import Recall, Source
from memveil._records.facts.index import FactIndex, added_by, facts_by_statement
from memveil._records.messages import RawMessage
from memveil._results import MemoryBlock
from memveil._services import throttle
from memveil._services.arrivals import Arrival, Arrivals, Known
from memveil._services.reading import after, arrivals_in, turn_before
from memveil._services.statements import is_forgotten, quoted, texts_of
from memveil._settings import Settings
from memveil._text.words import bare
from memveil._understanding.protocols import Before, Quote, Said
from memveil._understanding.selection import judge_for
from memveil_redaction import DetectorError, Redacted
from memveil_redaction._interface.redacting import Redaction, Values
from memveil_retention._interface.records import Draft, Origin, Record, RecordCache, Subject, new_id
from memveil_retention._interface.store import Store

log = logging.getLogger("memveil")


class Turn:
    """It looks nobody up. Its reads are as fresh as `subject`, and its commit checks that they still stand."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        subject: Subject,
        thread: str | None,
        tags: tuple[str, ...] = (),
        supplied: Mapping[str, str] | None = None,
    ) -> None:
        """`supplied` gives the type of each value to destroy that the app has named for this run."""
        self._supplied = [Values("supplied", supplied)] if supplied else []
        self._store = store
        self._settings = settings
        self.subject = subject
        self._thread = thread
        self._tags = tags

    def tagged(self, tags: tuple[str, ...]) -> Self:
        """For an earlier turn that is journaled late."""
        turn = copy(self)
        turn._tags = tags
        return turn

    @cached_property
    def _recall(self) -> Recall:
        return Recall(self._store, self._settings, Source(self.subject))

    def choose(self, asked: str, shown: Iterable[str], *, is_first: bool) -> dict[str, list[str]]:
        """The ids for each section of the block. `shown` are the ids of the messages that the model has anyway."""
        return self._recall.choose(asked, self._thread, {*map(self._mark, shown)}, is_first=is_first, in_a_turn=True)

    def block(self, ids: Mapping[str, Sequence[str]], said: Sequence[str]) -> MemoryBlock:
        return self._recall.block(ids, said)

    def is_outdated(self, rule: str) -> bool:
        """Whether the user stated this, and it no longer holds."""
        with self._store.read(self.subject) as cache:
            same = {each.id for each in cache.index(FactIndex).statements.values() if bare(each.text) == bare(rule)}
            return bool(same) and same.isdisjoint(facts_by_statement(cache, self._settings.scope))

    def was_forgotten_since(self, version: int) -> bool:
        """Whether its thread was."""
        with self._store.read(self.subject) as cache:
            return cache.forgotten.get(self.subject.thread_mark(self._thread or ""), 0) > version

    def version_if_undisturbed_since(self, moment: datetime) -> int | None:
        """None if the user may since have had something deleted, or may not have been remembered then."""
        is_in_doubt = self._store.audit.may_have(self.subject, ("erase", "forget", "hide", "pause", "resume"), moment)
        return None if is_in_doubt else self.subject.version

    def entry_of(self, message_id: str) -> Record | None:
        with self._store.read(self.subject) as cache:
            return _already_there([self._mark(message_id)], cache).get(0)

    def facts_added_by(self, entries: Sequence[Record]) -> list[str]:
        with self._store.read(self.subject) as cache:
            return added_by(cache, self._settings.scope, [entry.id for entry in entries])

    def commit(
        self,
        messages: Sequence[RawMessage],
        *,
        at: datetime | None = None,
        saw: Sequence[str] = (),
        began: int | None = None,
        quote: Quote | None = None,
    ) -> list[Record]:
        """Write the new messages and the facts and notes in them, all or nothing, and return the turn's entries.

        A message that is there already is returned as it is, and one that was forgotten is left out. `saw` holds the
        ids that were in the model's prompt, and `began` is the subject's version when the run began.
        """
        marks = [self._mark(each.id) if each.id else None for each in messages]
        first = {mark: index for index, mark in reversed(list(enumerate(marks)))}
        with self._store.read(self.subject) as cache:
            new = [i for i, mark in enumerate(marks) if _is_new(mark, cache) and (not mark or first[mark] == i)]
            known_names, entries = [cache.values.placeholders], _already_there(marks, cache)
        if not new:
            return list(entries.values())

        # The models run outside any lock.
        raw = [*(text for index in new for text in messages[index].texts), *(texts_of(quote) if quote else ())]
        redaction = self._settings.redactor.redact_turn(raw, [*known_names, *self._supplied])
        redacted, origin = (
            iter(redaction.texts),
            Origin(at or self._store.now(), self._thread, self._settings.scope, self._tags),
        )
        drafts = {
            index: Draft(
                layer="journal",
                id=self.subject.entry_id(mark) if (mark := marks[index]) else new_id(),
                text=Redacted.lines(islice(redacted, len(messages[index].texts))),
                kind=messages[index].role,
                mark=mark,
            )
            for index in new
        }
        asked_for = quoted(self.subject, self._settings, quote, redaction, origin) if quote else []
        arrivals = self._read(list(drafts.values()), asked_for, redaction, origin)

        with self._store.transaction(self.subject) as transaction:
            cache = transaction.cache
            drafts = {index: draft for index, draft in drafts.items() if _is_new(draft.mark, cache)}
            for index, draft in list(drafts.items()):
                if began is not None and self._was_forgotten_meanwhile(cache, draft.kind, saw, began):
                    transaction.tombstone(filter(None, [drafts.pop(index).mark]))
            admitted = [_with_what_it_saw(cache, draft, saw, origin) for draft in drafts.values()]
            if written := transaction.gate.admit(admitted, redaction, origin):
                throttle.count_turn(transaction.counters, sum(each.text.text.count("\n") + 1 for each in admitted))
                transaction.await_consolidation()
                sources = [each.id for each in written]
                if quote and not is_forgotten(cache, quote, origin):
                    sources += (source for draft, _ in asked_for for source in draft.sources)
                if arrivals:
                    arrivals.write(transaction, redaction, sources)
                else:
                    transaction.counters["unread"] = transaction.counters["unread"] or written[0].header.position
            entries = _already_there(marks, cache)
        entries |= zip(drafts, written, strict=True)
        return [entries[index] for index in sorted(entries)]

    def _read(
        self, entries: Sequence[Draft], asked_for: Sequence[Arrival], redaction: Redaction, origin: Origin
    ) -> Arrivals | None:
        """None if the model can't be loaded. The turn is then journaled, and consolidation reads it later."""
        with self._store.read(self.subject) as cache:
            thread = origin.scope, self.subject.thread_mark(self._thread or "")
            before = turn_before(cache, thread, cache.last_position + 1) if self._thread else Before()
            subject, found = cache.subject, list[Arrival]()
        try:
            for entry in entries:
                said = Said(entry.id, entry.text)
                found += arrivals_in(said, before, origin, self._settings) if entry.kind == "user" else ()
                before = after(before, entry.kind, said)
            known = Known(subject)
            if found := [*found, *asked_for]:
                with self._store.read(self.subject) as cache:
                    known = replace(Known.of(cache, redaction), subject=subject)
            return Arrivals(known, found, self._settings, judge_for(is_thorough=False))
        except DetectorError as error:
            log.warning("memveil: this turn is journaled, and its facts and notes will be found later. %s", error)
            return None

    def _mark(self, message_id: str) -> str:
        return self.subject.message_mark(self._settings.scope, self._thread, message_id)

    def _was_forgotten_meanwhile(self, cache: RecordCache, role: str, saw: Sequence[str], began: int) -> bool:
        """Whether a deletion during the run covers a message: its thread, or something that the model may repeat."""
        marks = [self.subject.thread_mark(self._thread or ""), *(() if role == "user" else saw)]
        return any(cache.forgotten.get(mark, 0) > began for mark in marks)


def _with_what_it_saw(cache: RecordCache, entry: Draft, saw: Sequence[str], origin: Origin) -> Draft:
    if entry.kind == "user":
        return entry
    own, text = cache.readable(saw, origin.scope), entry.text
    if entry.kind == "assistant":
        text = text.refer(each for record in own for each in record.content.text.placeholders)
    # A summary is soon replaced, so its sources are noted too.
    seen = [i for r in own for i in (r.id, *(r.header.sources if r.header.layer == "summary" else ()))]
    seen += (each for each in saw if cache.subject.in_a_team and each not in cache.records)
    return replace(entry, text=text, saw=tuple(dict.fromkeys(seen)))


def _is_new(mark: str | None, cache: RecordCache) -> bool:
    return mark not in cache.marks and mark not in cache.forgotten


def _already_there(marks: Sequence[str | None], cache: RecordCache) -> dict[int, Record]:
    records = {index: cache.records.get(cache.marks.get(mark or "", "")) for index, mark in enumerate(marks)}
    return {index: record for index, record in records.items() if record and cache.is_live(record)}
