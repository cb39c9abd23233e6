"""One turn of one user: what is recalled before it, and the one commit after it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial
from itertools import islice

from memveil._recall.recall import Recall, Source
from memveil._records.facts.index import FactIndex, added_by, facts_by_statement, with_kept_values
from memveil._records.messages import RawMessage
from memveil._results import MemoryBlock
from memveil._services import throttle
from memveil._services.statements import admit_quote, draft_of, texts_of
from memveil._settings import Settings
from memveil._understanding.protocols import Quote
from memveil_redaction import Redacted
from memveil_retention._interface.records import Draft, Origin, Record, RecordCache, Subject, Traits, new_id
from memveil_retention._interface.store import Store


class Turn:
    """It looks nobody up. Its reads are as fresh as `subject`, and its commit checks that they still stand."""

    def __init__(self, store: Store, settings: Settings, subject: Subject, thread: str | None) -> None:
        self._store = store
        self._settings = settings
        self._subject = subject
        self._thread = thread

    @cached_property
    def _recall(self) -> Recall:
        return Recall(self._store, self._settings, Source(self._subject))

    def choose(self, asked: str, shown: Iterable[str], *, is_first: bool) -> dict[str, list[str]]:
        """The ids for each section of the block. `shown` are the ids of the messages that the model has anyway."""
        return self._recall.choose(asked, self._thread, {*map(self._mark, shown)}, is_first=is_first, in_a_turn=True)

    def block(self, ids: Mapping[str, Sequence[str]], said: Sequence[str]) -> MemoryBlock:
        return self._recall.block(ids, said)

    def is_outdated(self, rule: Traits) -> bool:
        """Whether the user stated this, and it no longer holds."""
        with self._store.read(self._subject) as cache:
            stated = cache.index(FactIndex).statements.values()
            same = {e.id for e in stated if (e.traits.terms, e.traits.is_negated) == (rule.terms, rule.is_negated)}
            return bool(same) and same.isdisjoint(facts_by_statement(cache, self._settings.scope))

    def was_forgotten_since(self, version: int) -> bool:
        """Whether its thread was."""
        with self._store.read(self._subject) as cache:
            return cache.forgotten.get(self._subject.thread_mark(self._thread or ""), 0) > version

    def facts_added_by(self, entries: Sequence[Record]) -> list[str]:
        with self._store.read(self._subject) as cache:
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
        """Write the new messages and the statements in them, all or nothing, and return the turn's entries.

        A message that is there already is returned as it is, and one that was forgotten is left out. `saw` holds the
        ids that were in the model's prompt, and `began` is the subject's version when the run began.
        """
        marks = [self._mark(each.id) if each.id else None for each in messages]
        first = {mark: index for index, mark in reversed(list(enumerate(marks)))}
        with self._store.read(self._subject) as cache:
            new = [i for i, mark in enumerate(marks) if _is_new(mark, cache) and (not mark or first[mark] == i)]
            known_names, entries = [cache.values.placeholders], _already_there(marks, cache)
        if not new:
            return list(entries.values())

        # Outside any lock, since it is the slow part.
        raw = [*(text for index in new for text in messages[index].texts), *(texts_of(quote) if quote else ())]
        redaction = self._settings.redactor.redact_turn(raw, known_names)
        redacted = iter(redaction.texts)
        texts = {index: Redacted.lines(islice(redacted, len(messages[index].texts))) for index in new}

        origin = Origin(at or self._store.now(), self._thread, self._settings.scope)
        with self._store.transaction(self._subject) as transaction:
            cache, drafts = transaction.cache, dict[int, list[Draft]]()
            for index in (index for index in new if _is_new(marks[index], cache)):
                role, mark = messages[index].role, marks[index]
                if began is not None and self._was_forgotten_meanwhile(cache, role, saw, began):
                    transaction.tombstone(filter(None, [mark]))
                else:
                    drafts[index] = [*self._drafts(cache, role, texts[index], mark, saw, origin)]
            written = transaction.gate.admit([draft for each in drafts.values() for draft in each], redaction, origin)
            if written:
                throttle.count_turn(transaction.counters, sum(texts[index].text.count("\n") + 1 for index in drafts))
                transaction.await_consolidation()
            if written and quote:
                admit_quote(transaction, self._settings, quote, redaction, origin)
            entries = _already_there(marks, cache)
        entries |= zip(drafts, (record for record in written if record.header.layer == "journal"), strict=True)
        return [entries[index] for index in sorted(entries)]

    def _mark(self, message_id: str) -> str:
        return self._subject.message_mark(self._settings.scope, self._thread, message_id)

    def _was_forgotten_meanwhile(self, cache: RecordCache, role: str, saw: Sequence[str], began: int) -> bool:
        """Whether a deletion during the run covers a message: its thread, or something that the model may repeat."""
        marks = [self._subject.thread_mark(self._thread or ""), *(() if role == "user" else saw)]
        return any(cache.forgotten.get(mark, 0) > began for mark in marks)

    def _drafts(
        self, cache: RecordCache, role: str, text: Redacted, mark: str | None, saw: Sequence[str], origin: Origin
    ) -> Iterator[Draft]:
        id_ = self._subject.entry_id(mark) if mark else new_id()
        if role == "user":
            yield Draft(layer="journal", id=id_, text=text, kind=role, mark=mark)
            claims = self._settings.reader.claims(text, partial(with_kept_values, cache, origin.scope))
            yield from filter(None, (draft_of(claim, [id_], origin.at, self._settings) for claim in claims))
            return
        own = cache.readable(saw, origin.scope)
        if role == "assistant":
            text = text.refer(each for record in own for each in record.content.text.placeholders)
        # A summary is soon replaced, so its sources are noted too.
        seen = [i for r in own for i in (r.id, *(r.header.sources if r.header.layer == "summary" else ()))]
        seen += (each for each in saw if cache.subject.in_a_team and each not in cache.records)
        yield Draft(layer="journal", id=id_, text=text, kind=role, mark=mark, saw=tuple(dict.fromkeys(seen)))


def _is_new(mark: str | None, cache: RecordCache) -> bool:
    return mark not in cache.marks and mark not in cache.forgotten


def _already_there(marks: Sequence[str | None], cache: RecordCache) -> dict[int, Record]:
    records = {index: cache.records.get(cache.marks.get(mark or "", "")) for index, mark in enumerate(marks)}
    return {index: record for index, record in records.items() if record and cache.is_live(record)}
