"""A team's changes. Each is a record with its reason, and names people only by the alias of their membership."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from memveil._results import TeamChange
from memveil._services.statements import LONGEST_FACT
from memveil._settings import Settings
from memveil._text.labels import label
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import RawText, Redaction
from memveil_retention._interface.records import Draft, Origin, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Membership, Store, Transaction


def redact(store: Store, settings: Settings, team: Subject, why: str) -> Redaction:
    if not isinstance(why, str) or len(why) > LONGEST_FACT:
        raise InputError(f"why= takes a text of up to {LONGEST_FACT} characters.")
    return settings.redactor.redact_turn([RawText(why)], [store.placeholders_of(team)])


def note(transaction: Transaction, action: str, alias: str, about: str, why: Redaction, now: datetime) -> None:
    draft = Draft(
        layer="change", text=why.texts[0], kind=action, sources=(about,) if about else (), digests=(alias, "")
    )
    transaction.gate.admit([draft], why, Origin(now))


def note_membership(transaction: Transaction, membership: Membership, now: datetime) -> None:
    action = f"add {membership.role}" if membership.role else "remove member"
    transaction.gate.admit(
        [Draft(layer="change", text=label(""), kind=action, digests=("", membership.alias))], None, Origin(now)
    )


def read(cache: RecordCache, names: Mapping[str, str]) -> list[TeamChange]:
    changes = []
    for record in cache.live("change"):
        (who, member), about = record.content.digests, cache.records.get("".join(record.header.sources))
        what = about.content.text.text if about and cache.is_live(about) else names.get(member, "")
        action, why = record.content.kind, record.content.text.text
        changes.append(TeamChange(who=names.get(who), when=record.header.at, action=action, what=what, why=why))
    return changes
