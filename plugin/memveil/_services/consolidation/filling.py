"""Has `model=` fill cards. It gives values, never code, and each must be in the user's own words."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from memveil._records.cards import fields_of, versions
from memveil._services.cards import RedactedCard, redact, write
from memveil._settings import Settings
from memveil._text import LANGUAGES
from memveil._text.dates import period_in
from memveil._text.scripts import normalise_punctuation
from memveil._text.words import words_in
from memveil._understanding.protocols import Exchange
from memveil_redaction import InputError
from memveil_retention._interface.records import Origin, Record, RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

_MOST_KNOWN = 8
_LONGEST_MESSAGE = 1200


@dataclass(frozen=True)
class Proposed:
    card: RedactedCard
    entries: Sequence[Record]
    old: Record | None


def propose(batch: Sequence[Exchange], cache: RecordCache, settings: Settings) -> list[Proposed]:
    if not (batch and settings.llm and settings.cards):
        return []
    entries = dict(enumerate((said.entry for said in batch), 1))
    with cache.lock:
        current = [records[-1] for records in versions(cache, batch[0].entry.content.scope).values()]
    messages = {
        n: {"date": f"{e.header.at:%Y-%m-%d}", "user": e.content.text.text[:_LONGEST_MESSAGE]}
        for n, e in entries.items()
    }
    proposed: list[Proposed] = []
    for type_ in settings.cards:
        known = dict(enumerate([each for each in current if each.content.kind == type_.__name__][-_MOST_KNOWN:], 1))
        given = json.dumps(
            {"cards": {n: fields_of(each) for n, each in known.items()}, "messages": messages}, ensure_ascii=False
        )
        changes = settings.llm.ask(LANGUAGES.phrases("")["cards_task"], given, _schema(type_, len(batch)), _read)
        proposed += _checked(type_, changes[: 3 * len(batch)], entries, known, cache, settings)
    return proposed


def commit(transaction: Transaction, proposed: Sequence[Proposed]) -> None:
    for each in proposed:
        last, old = each.entries[-1], each.old
        current = [records[-1] for records in versions(transaction.cache, last.content.scope).values()]
        if old and old not in current:  # the app has set it meanwhile
            continue
        origin = Origin(max(last.header.at, old.header.at) if old else last.header.at, scope=last.content.scope)
        # It holds the old version's other fields, so it goes with that version.
        sources = [entry.id for entry in each.entries] + ([old.id] if old else [])
        write(transaction, each.card, (old.header.restates or old.id) if old else None, origin, sources)


def _schema(type_: type[BaseModel], messages: int) -> dict[str, Any]:
    fields = type_.model_json_schema(by_alias=False)
    fields.pop("required", None)
    shared = {"$defs": fields.pop("$defs")} if "$defs" in fields else {}
    one = {"message": {"type": "integer"}, "quote": {"type": "string"}, "card": {"type": "integer"}, "fields": fields}
    cards = {
        "type": "array",
        "items": {"type": "object", "properties": one, "required": list(one)},
        "maxItems": 3 * messages,
    }
    about = {"title": "cards", "description": f"Changes to cards of the type {type_.__name__}."}
    return {**about, **shared, "type": "object", "properties": {"cards": cards}, "required": ["cards"]}


def _read(reply: Any) -> list[tuple[int, str, int, dict[str, Any]]]:
    return [
        (int(e["message"]), e["quote"].strip(" .。"), int(e["card"] or 0), dict(e["fields"])) for e in reply["cards"]
    ]


def _checked(
    type_: type[BaseModel],
    changes: Sequence[tuple[int, str, int, dict[str, Any]]],
    entries: Mapping[int, Record],
    known: Mapping[int, Record],
    cache: RecordCache,
    settings: Settings,
) -> Iterator[Proposed]:
    cards: dict[int, tuple[dict[str, Any], list[Record]]] = {}
    for index, (message, quote, number, fields) in enumerate(changes, 1):
        entry = entries.get(message)
        stated = settings.reader.stated_parts(entry.content.text) if entry else ""
        if (
            entry
            and quote
            and normalise_punctuation(quote).lower() in stated.lower()
            and (not number or number in known)
        ):
            grounded = {name: value for name, value in fields.items() if _is_stated(value, stated, entry)}
            values, sources = cards.setdefault(number or -index, (fields_of(known[number]) if number else {}, []))
            if not grounded.items() <= values.items():
                values.update(grounded)
                sources.append(entry)
    for number, (values, sources) in cards.items():
        old = known.get(number)
        shown = [each for record in [*sources, *filter(None, [old])] for each in record.content.text.placeholders]
        is_a_repeat = not old and any(values.items() <= fields_of(each).items() for each in known.values())
        if sources and not is_a_repeat and settings.handling(json.dumps(values, ensure_ascii=False)) == "keep":
            try:
                card = redact(
                    type_.model_validate_json(json.dumps(values), by_name=True),
                    settings,
                    [cache.values.placeholders],
                    shown,
                )
            except (ValidationError, InputError):
                continue
            yield Proposed(card, sources, old)


def _is_stated(value: Any, text: str, entry: Record) -> bool:
    if isinstance(value, dict | list):
        return bool(value) and all(
            _is_stated(each, text, entry) for each in (value.values() if isinstance(value, dict) else value)
        )
    if isinstance(value, bool) or value is None:
        return value is not None
    if re.match(r"\d{4}-\d\d-\d\d", str(value)):
        starts = (found.start() for found in re.finditer(r"\b\w|\d", text[:_LONGEST_MESSAGE]))
        periods = (period_in(text[at : at + 40], entry.header.at, ahead=way) for at in starts for way in (True, False))
        return any(period and period.start.date().isoformat() == value[:10] for period in periods)
    said = {word.term for word in words_in(text)}
    words = {word.term for word in words_in(f"{value:g}" if isinstance(value, float) else str(value))}
    return words <= said if words else bool(str(value).strip()) and str(value).lower() in text.lower()
