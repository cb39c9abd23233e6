"""What `Memory.store` gives: LangGraph's store, on the item layer."""

import asyncio
import operator
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from memveil._arguments import identifier
from memveil._graph.runs import Runs
from memveil._recall.corpus import ItemCorpus
from memveil._recall.query import read_query
from memveil._records import items
from memveil._services.items import put_item
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_retention._interface.records import Erased, Record, RecordCache, Subject
from memveil_retention._interface.store import Store

_LONGEST_TTL = 1000 * 365 * 24 * 60  # minutes


class MemoryStore(BaseStore):
    """Values are redacted, encrypted and erased with the user that their namespace names."""

    supports_ttl = True

    def __init__(self, store: Store, settings: Settings, runs: Runs, user_position: int) -> None:
        if not isinstance(user_position, int) or user_position < 0:
            raise InputError("user_position= is the index of the user in a namespace, counted from 0.")
        self._store = store
        self._settings = settings
        self._runs = runs
        self._position = user_position

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list(op)
        self._put(op)
        return None

    def _put(self, op: PutOp) -> None:
        user, labels = self._split(op.namespace)
        if not isinstance(op.value, Mapping | None):
            raise InputError("An item's value is a dict. Wrap anything else in one.")
        ttl, run = _time_to_live(op.ttl), self._runs.current_or_none()
        with suppress(Erased):
            if not (run and run.skips_memory and op.value is not None) and (
                subject := self._subject(user, create=op.value is not None)
            ):
                put_item(
                    self._store,
                    self._settings,
                    subject,
                    [*labels, op.key],
                    op.value,
                    ttl,
                    indexed=op.index is not False,
                )

    def _get(self, op: GetOp) -> Item | None:
        user, labels = self._split(op.namespace)
        if not (subject := self._subject(user)):
            return None
        with self._store.read(subject) as cache:
            record = items.find(cache, [*labels, op.key], self._settings.scope)
            fields = self._fields(cache, record, user) if record else {}
        self._refresh(subject, [record] if record and op.refresh_ttl else [])
        fields.update(namespace=op.namespace, key=op.key)
        return Item(**fields) if record else None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        user, labels = self._split(op.namespace_prefix, is_prefix=True)
        if not isinstance(op.query, str | None) or not isinstance(op.filter, Mapping | None):
            raise InputError("search() takes a query that is a str, and a filter that is a dict.")
        if not (subject := self._subject(user)):
            return []
        with self._store.read(subject) as cache:
            scores = (
                cache.index(ItemCorpus).scores(read_query(op.query, cache, self._settings).groups) if op.query else {}
            )
            under = items.under(cache, labels, self._settings.scope)
            under.sort(key=lambda record: (scores.get(record.id, 0.0), record.order), reverse=True)
            opened = ((record, self._fields(cache, record, user)) for record in under)
            matching = (each for each in opened if _matches(each[1]["value"], dict(op.filter or {})))
            page = list(islice(matching, *_page(op)))
        self._refresh(subject, [record for record, _ in page] if op.refresh_ttl else [])
        return [SearchItem(**fields, score=scores.get(record.id, 0.0) if op.query else None) for record, fields in page]

    def _list(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        user, _ = self._split(prefix, is_prefix=True)
        if not (subject := self._subject(user)):
            return []
        with self._store.read(subject) as cache:
            found = {self._fields(cache, r, user)["namespace"] for r in items.under(cache, [], self._settings.scope)}
        matching = (n for n in found if all(_fits(n, c.path, backwards=c.match_type == "suffix") for c in conditions))
        return sorted({namespace[: op.max_depth] for namespace in matching})[slice(*_page(op))]

    def _split(self, namespace: Sequence[str], *, is_prefix: bool = False) -> tuple[str, list[str]]:
        """The user, and the other labels. User ids are not stored, so no search can span users."""
        if len(namespace) > self._position and not (is_prefix and namespace[self._position] == "*"):
            return identifier(namespace[self._position], "user"), [
                *namespace[: self._position],
                *namespace[self._position + 1 :],
            ]
        if is_prefix and (run := self._runs.current_or_none()) and run.user_or_key_owner is not None:
            return run.user_or_key_owner, list(namespace[: self._position])
        raise InputError(
            f"This namespace has no user at position {self._position}. Add the user's id there, or name another "
            "position with memory.store(user_position=…)."
        )

    def _subject(self, user: str, *, create: bool = False) -> Subject | None:
        run = self._runs.current_or_none()
        if run and run.user == user:  # so that a run which began before an erasure writes nothing back
            return self._runs.subject(run, create=create)
        if run and run.user is None and self._runs.binding(run) and not self._runs.subject(run):
            return None
        return self._store.to_remember(user) if create else self._store.find(user)

    def _fields(self, cache: RecordCache, record: Record, user: str) -> dict[str, Any]:
        (*labels, key), value = items.open_item(cache, record, self._settings.scope)
        labels.insert(self._position, user)
        created, updated = record.content.times
        return {"namespace": tuple(labels), "key": key, "value": value, "created_at": created, "updated_at": updated}

    def _refresh(self, subject: Subject, records: Sequence[Record]) -> None:
        if expiring := [record for record in records if record.header.ttl is not None]:
            with suppress(Erased), self._store.transaction(subject) as transaction:
                for record in expiring:
                    transaction.touch(record)


def _time_to_live(minutes: float | None) -> timedelta | None:
    if minutes is None:
        return None
    if not (isinstance(minutes, int | float) and minutes >= 0):
        raise InputError("ttl= takes a number of minutes, 0 or more, or None.")
    return timedelta(minutes=min(minutes, _LONGEST_TTL))


def _page(op: SearchOp | ListNamespacesOp) -> tuple[int, int]:
    if not all(isinstance(each, int) and each >= 0 for each in (op.offset, op.limit)):
        raise InputError("limit= and offset= take whole numbers of 0 or more.")
    return min(op.offset, sys.maxsize), min(op.offset + op.limit, sys.maxsize)


def _fits(namespace: tuple[str, ...], path: Sequence[str], *, backwards: bool) -> bool:
    part = namespace[len(namespace) - len(path) :] if backwards else namespace[: len(path)]
    return len(namespace) >= len(path) and all(wanted in ("*", label) for label, wanted in zip(part, path, strict=True))


_OPERATORS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def _matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    return all(_holds(value, key, inner) for key, inner in wanted.items())


def _holds(value: Any, key: str, wanted: Any) -> bool:
    if not key.startswith("$"):
        return isinstance(value, dict) and _matches(value.get(key), wanted)
    if key not in _OPERATORS:
        raise InputError(f"A filter's operators are: {', '.join(_OPERATORS)}.")
    try:
        return bool(_OPERATORS[key](value, wanted))
    except TypeError:  # a missing field is neither more nor less
        return False
