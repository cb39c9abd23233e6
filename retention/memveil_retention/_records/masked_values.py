"""What one subject's placeholders stand for, as far as that is known."""

from functools import partial

from memveil_redaction._placeholder_map import KnownValue, PlaceholderMap
from memveil_redaction._redacted import Placeholder
from memveil_retention._model.record import Record
from memveil_retention._model.subject import Subject


class MaskedValues:
    def __init__(self, subject: Subject) -> None:
        self.placeholders = PlaceholderMap(partial(subject.digest_key.digest, "value"))
        self.record_ids: dict[Placeholder, str] = {}
        self.vault: dict[tuple[Placeholder, str | None], Record] = {}  # by placeholder and scope

    def add(self, record: Record) -> None:
        if record.header.layer == "placeholder":
            self.record_ids[record.content.placeholder] = record.id
            self.placeholders.add(_known(record))
        elif record.header.layer == "vault" and not record.header.hidden:
            self.vault[_place(record)] = record

    def remove(self, record: Record) -> None:
        if record.header.layer == "placeholder":
            del self.record_ids[record.content.placeholder]
            self.placeholders.remove(_known(record))
        elif record.header.layer == "vault" and self.vault.get(_place(record)) is record:
            del self.vault[_place(record)]


def _known(record: Record) -> KnownValue:
    return KnownValue(record.content.placeholder, record.content.digests[0], record.content.digests[1:])


def _place(kept: Record) -> tuple[Placeholder, str | None]:
    return kept.content.placeholder, kept.content.scope
