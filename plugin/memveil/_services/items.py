"""Writes and deletes an app's key-value items."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from memveil._records.items import UNINDEXED, ItemIndex, label_digests, own_item
from memveil._settings import Settings
from memveil_redaction import InputError, Redacted
from memveil_redaction._interface.redacting import MODELS, Placeholder, RawText
from memveil_retention._interface.records import Draft, Origin, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store


def put_item(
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
        old = own_item(transaction.cache, labels, settings.scope)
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
                digests=old.content.digests if old else label_digests(subject, labels),
                times=(alive.content.times[0] if alive else now.isoformat(), now.isoformat()),
            )
            transaction.gate.admit([draft], redaction, Origin(now, scope=settings.scope))
        if old:
            transaction.soft = transaction.cache.subject.on_hold
            versions = transaction.cache.index(ItemIndex).versions[old.content.scope, old.content.digests]
            transaction.destroy([each.id for each in versions])
    if old:
        store.purger.run(subject.id)


def _json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise InputError("An item's value must be plain JSON. Convert dates, sets and objects first.") from None
