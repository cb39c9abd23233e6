"""Redacts and writes a card."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from memveil._records.cards import validated, versions
from memveil._records.values import inside_json
from memveil._settings import Settings
from memveil._text.labels import label
from memveil_redaction import Detector, InputError, Redacted
from memveil_redaction._interface.redacting import Placeholder, RawText, Redaction
from memveil_retention._interface.records import Draft, Origin

if TYPE_CHECKING:
    from memveil_retention._interface.records import Subject
    from memveil_retention._interface.store import Store, Transaction

LONGEST_CARD = 20_000
_TELLS_NOTHING = ("number", "no", "code")


@dataclass(frozen=True)
class RedactedCard:
    kind: str
    text: Redacted
    redaction: Redaction


def redact(
    value: BaseModel, settings: Settings, known: Sequence[Detector], refers_to: Sequence[Placeholder]
) -> RedactedCard:
    """Refuses a card that could not be read back, as when a date of birth is masked."""
    if (type_ := type(value)) not in settings.cards:
        raise InputError(f"{type_.__name__} is not a card. Declare it with Memory(cards=[{type_.__name__}]).")
    try:
        dumped = value.model_dump_json(round_trip=True, by_alias=False, warnings=False)
    except ValueError:  # its message may quote a value
        dumped = ""
    if not dumped.startswith("{"):
        raise InputError(
            f"This {type_.__name__} is no JSON object. A card has named fields of text, numbers and dates."
        )
    if len(dumped) > LONGEST_CARD:
        raise InputError(f"A card has up to {LONGEST_CARD:,} characters of JSON. Use a document for more.")
    # A Passport's `number` is read as a passport number.
    prefix = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type_.__name__).lower() + "_"
    fields = {prefix * (name in _TELLS_NOTHING) + name: each for name, each in json.loads(dumped).items()}
    redaction = settings.redactor.redact_turn([RawText(json.dumps(fields, ensure_ascii=False))], known)
    text = redaction.texts[0]
    for name in set(_TELLS_NOTHING) & type_.model_fields.keys():
        if (at := text.text.find(f'"{prefix}{name}": ') + 1) > 0:
            text = text.slice(0, at) + text.slice(at + len(prefix), len(text.text))
    text = label(f"{type_.__name__} ") + text.refer(refers_to)
    validated(type_, text.restore(inside_json({each: redaction.values[each] for each in redaction.to_vault})))
    return RedactedCard(type_.__name__, text, redaction)


def set_card(store: Store, settings: Settings, subject: Subject, value: BaseModel, id_: str | None) -> str:
    """The app's own card, or its own version of one. Returns the card's id."""
    with store.read(subject) as cache:
        old, known = versions(cache, settings.scope).get(id_ or "", []), [cache.values.placeholders]
    card = redact(value, settings, known, [each for record in old for each in record.content.text.placeholders])
    with store.transaction(subject) as transaction:
        at = max([store.now(), *(record.header.at for record in old)])
        return write(transaction, card, id_, Origin(at, scope=settings.scope))


def write(
    transaction: Transaction, card: RedactedCard, id_: str | None, origin: Origin, sources: Sequence[str] = ()
) -> str:
    """A new version of a card, or with no id a new card. Returns the card's id."""
    current = versions(transaction.cache, origin.scope)
    if id_ is not None and (id_ not in current or current[id_][-1].content.kind != card.kind):
        raise InputError(f"This user has no such {card.kind}. Pass the .id of one of cards({card.kind}), or none.")
    draft = Draft(layer="card", text=card.text, kind=card.kind, restates=id_, sources=tuple(sources))
    transaction.gate.admit([draft], card.redaction, origin)
    return id_ or draft.id
