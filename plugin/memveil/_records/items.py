"""An app's own key-value items. An item's text is two lines of JSON: its labels, then its value."""

from __future__ import annotations

import json
from bisect import insort
from collections.abc import Iterator, Sequence
from typing import Any

from memveil._records.values import inside_json, vaulted
from memveil_retention._interface.records import Record, RecordCache, Subject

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


def find(cache: RecordCache, labels: Sequence[str], scope: str | None) -> Record | None:
    records = (own_item(cache, labels, each) for each in dict.fromkeys([scope, None]))
    return next((record for record in records if record and cache.is_live(record)), None)


def under(cache: RecordCache, prefix: Sequence[str], scope: str | None) -> list[Record]:
    """The live items whose namespace begins with a prefix."""
    digests, size = label_digests(cache.subject, prefix), len(prefix)
    records = (r for r in cache.index(ItemIndex).newest() if len(r.content.digests) > size and cache.shows(r, scope))
    by_shown = any("[" in label for label in prefix)
    return [
        r for r in records if r.content.digests[:size] == digests or (by_shown and _shown(r)[:size] == list(prefix))
    ]


def open_item(cache: RecordCache, record: Record, scope: str | None) -> tuple[list[str], dict[str, Any]]:
    """An item's labels, and its value with what the vault holds restored."""
    values = inside_json(vaulted(cache, [record], scope))
    return _shown(record), json.loads(record.content.text.restore(values).split("\n")[1])


def own_item(cache: RecordCache, labels: Sequence[str], scope: str | None) -> Record | None:
    directory = cache.index(ItemIndex)
    if versions := directory.versions.get((scope, label_digests(cache.subject, labels))):
        return versions[-1]
    if not any("[" in label for label in labels):
        return None
    return next((r for r in directory.newest() if r.content.scope == scope and _shown(r) == list(labels)), None)


def _shown(record: Record) -> list[str]:
    return list(json.loads(record.content.text.text.split("\n")[0]))


def label_digests(subject: Subject, labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(subject.digest_key.digest("label", label) for label in labels)
