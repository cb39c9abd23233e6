"""An app's own key-value items. An item's text is two lines of JSON: its labels, then its value."""

from __future__ import annotations

import json
import re
from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from memveil._recall.values import inside_json, vaulted
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_redaction._engine import MODELS, RawText
from memveil_redaction._redacted import Placeholder, Redacted
from memveil_retention._model.record import Record
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._records.gate import Draft, Origin

if TYPE_CHECKING:
    from memveil_retention._store import Store

UNINDEXED = "unindexed"


class ItemIndex:
    """A cache's items by the digests of their labels as given, since labels are redacted too."""

    def __init__(self) -> None:
        # There are several versions only while older ones are hidden or under a legal hold.
        self.versions: dict[tuple[str | None, tuple[str, ...]], list[Record]] = {}

    @property
    def size(self) -> int:
        return 300 * len(self.versions)

    def add(self, record: Record) -> None:
        if record.header.layer == "item":
            versions = self.versions.setdefault((record.content.scope, record.content.digests), [])
            insort(versions, record, key=lambda each: each.header.position)

    def remove(self, record: Record) -> None:
        if record.header.layer == "item":
            self.versions[key := (record.content.scope, record.content.digests)].remove(record)
            if not self.versions[key]:
                del self.versions[key]

    def newest(self) -> Iterator[Record]:
        return (versions[-1] for versions in self.versions.values())


def put(
    store: Store,
    settings: Settings,
    subject: Subject,
    labels: Sequence[str],
    value: Mapping[str, Any] | None,
    ttl: timedelta | None,
    *,
    indexed: bool,
) -> None:
    """Write an item, or with no value delete it. The old value's key is destroyed either way."""
    # A label such as "user_prefs" is the app's own word, which a model may take for a name.
    without = MODELS if all(re.fullmatch(r"[a-z0-9_:/-]*", label) for label in labels) else ()
    passages = [] if value is None else [RawText(_json(labels), without=without), RawText(_json(dict(value)))]
    redaction = settings.redactor.redact_turn(passages, [store.placeholders_of(subject)])
    if passages and any(isinstance(part, Placeholder) and part.number is None for part in redaction.texts[0].parts):
        raise InputError("A namespace or key holds a value that must be destroyed, such as a card. Use an id instead.")
    with store.transaction(subject) as transaction:
        now = store.now()
        old = _own(transaction.cache, labels, settings.scope)
        if passages:
            alive = old if old and transaction.cache.is_live(old) else None
            # An app that reads, edits and puts back an item keeps the meaning of its placeholders.
            text = Redacted.lines(redaction.texts).refer(old.content.text.placeholders if old else ())
            draft = Draft(
                layer="item",
                text=text,
                kind="" if indexed else UNINDEXED,
                exact=frozenset(redaction.texts[0].placeholders),
                ttl=ttl,
                digests=old.content.digests if old else _digests(subject, labels),
                times=(alive.content.times[0] if alive else now.isoformat(), now.isoformat()),
            )
            transaction.gate.admit([draft], redaction, Origin(now, scope=settings.scope))
        if old:
            transaction.soft = transaction.cache.subject.on_hold
            versions = transaction.cache.index(ItemIndex).versions[old.content.scope, old.content.digests]
            transaction.destroy([each.id for each in versions])
    if old:
        store.purger.run(subject.id)


def find(cache: RecordCache, labels: Sequence[str], scope: str | None) -> Record | None:
    records = (_own(cache, labels, each) for each in dict.fromkeys([scope, None]))
    return next((record for record in records if record and cache.is_live(record)), None)


def under(cache: RecordCache, prefix: Sequence[str], scope: str | None) -> list[Record]:
    """The live items whose namespace begins with a prefix."""
    digests, size = _digests(cache.subject, prefix), len(prefix)
    records = (r for r in cache.index(ItemIndex).newest() if len(r.content.digests) > size and cache.shows(r, scope))
    by_shown = any("[" in label for label in prefix)
    return [
        r for r in records if r.content.digests[:size] == digests or (by_shown and _shown(r)[:size] == list(prefix))
    ]


def open_item(cache: RecordCache, record: Record, scope: str | None) -> tuple[list[str], dict[str, Any]]:
    """An item's labels, and its value with what the vault holds restored."""
    values = inside_json(vaulted(cache, [record], scope))
    return _shown(record), json.loads(record.content.text.restore(values).split("\n")[1])


def _own(cache: RecordCache, labels: Sequence[str], scope: str | None) -> Record | None:
    directory = cache.index(ItemIndex)
    if versions := directory.versions.get((scope, _digests(cache.subject, labels))):
        return versions[-1]
    if not any("[" in label for label in labels):
        return None
    return next((r for r in directory.newest() if r.content.scope == scope and _shown(r) == list(labels)), None)


def _shown(record: Record) -> list[str]:
    return list(json.loads(record.content.text.text.split("\n")[0]))


def _digests(subject: Subject, labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(subject.digest_key.digest("label", label) for label in labels)


def _json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise InputError("An item's value must be plain JSON. Convert dates, sets and objects first.") from None
