"""A cache's cards as objects. A card is a record for each version: its type's name, then its fields as JSON."""

import json
import logging
from collections.abc import Hashable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memveil._records.values import inside_json, vaulted
from memveil._results import Card
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_retention._interface.records import Record, RecordCache

log = logging.getLogger("memveil")

Model = TypeVar("Model", bound=BaseModel)


class CardIndex:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.checked: tuple[Hashable, list[str]] = None, []  # what the checks last read, and their warnings

    @property
    def size(self) -> int:
        return 100 * len(self.records)

    def add(self, record: Record) -> None:
        if record.header.layer == "card":
            self.records[record.id] = record

    def remove(self, record: Record) -> None:
        if self.records.pop(record.id, None):
            self.checked = None, []


def versions(cache: RecordCache, scope: str | None) -> dict[str, list[Record]]:
    """By card, oldest first."""
    cards: dict[str, list[Record]] = {}
    for record in sorted(cache.index(CardIndex).records.values(), key=lambda each: each.order):
        if cache.shows(record, scope):
            cards.setdefault(record.header.restates or record.id, []).append(record)
    return cards


def cards_of(
    cache: RecordCache, type_: type[Model], scope: str | None, *, every_version: bool = False
) -> Iterator[Card[Model]]:
    for id_, records in versions(cache, scope).items():
        numbered = list(enumerate(records, 1)) if records[-1].content.kind == type_.__name__ else []
        for version, record in numbered if every_version else numbered[-1:]:
            value = validated(type_, record.content.text.restore(inside_json(vaulted(cache, [record], scope))))
            sources = tuple(each for each in record.header.sources if each not in cache.index(CardIndex).records)
            yield Card(id=id_, value=value, version=version, sources=sources, at=record.header.at)


def validated(type_: type[Model], text: str) -> Model:
    try:
        return type_.model_validate_json(text.partition(" ")[2], by_alias=False, by_name=True)
    except ValidationError as error:  # its message quotes the values
        fields = sorted({str(each["loc"][0]) for each in error.errors() if each["loc"]} & type_.model_fields.keys())
    raise InputError(
        f"A {type_.__name__} as it is stored does not fit its model, in: {', '.join(fields) or 'a validator'}. Make a "
        "field that is redacted a plain str, or set its type to 'vault'; give a new field a default. "
        "A number must be finite."
    )


def fields_of(record: Record) -> dict[str, Any]:
    return dict(json.loads(record.content.text.text.partition(" ")[2]))


def warnings(cache: RecordCache, settings: Settings) -> list[str]:
    """The checks run again when a card has come, changed or gone, and once a day. What they say is never stored."""
    if not settings.checks or not (current := versions(cache, settings.scope)):
        return []
    index, state = (
        cache.index(CardIndex),
        (settings.scope, cache.now.date(), *(each[-1].id for each in current.values())),
    )
    if index.checked[0] != state:
        said: list[str] = []
        for check in settings.checks:
            try:
                found = check({t: [card.value for card in cards_of(cache, t, settings.scope)] for t in settings.cards})
                said += [found] if isinstance(found, str) else map(str, found or ())
            except Exception as error:  # noqa: BLE001 - an app's function may raise anything, and quote a card in it
                name = getattr(check, "__name__", "")
                log.warning("memveil: the check %s failed (%s), and gave no warning.", name, type(error).__name__)
        index.checked = state, list(dict.fromkeys(filter(None, said)))
    return index.checked[1]
