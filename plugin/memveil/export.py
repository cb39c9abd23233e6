"""All that is readable about one user, ready for JSON."""

from typing import Any

from memveil.facts.index import live_facts
from memveil.facts.merge import Merged
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf


def export(shelf: Shelf | None) -> dict[str, list[dict[str, Any]]]:
    if shelf is None:
        return {"journal": [], "fact": [], "vault": [], "item": []}
    return {
        "journal": [_record(entry) | {"role": entry.content.kind} for entry in shelf.live("journal")],
        "fact": [_fact(fact) for fact in live_facts(shelf)],
        "vault": [_record(kept) | {"value": kept.content.value} for kept in shelf.live("vault")],
        "item": [_record(item) for item in shelf.live("item")],
    }


def _record(record: Record) -> dict[str, Any]:
    content = record.content
    optional = {"thread": content.thread, "scope": content.scope, "missed_detectors": list(content.missed)}
    filled = {name: value for name, value in optional.items() if value}
    return {"id": record.id, "at": record.header.at.isoformat(), "text": content.text.text, **filled}


def _fact(merged: Merged) -> dict[str, Any]:
    fact, standing = merged.fact(), {record.id for record in merged.standing}
    others = [each.record for each in merged.statements if each.record.content.text.text != fact.text]
    history = {
        "other_wordings": [_record(record) for record in others if record.id in standing],
        "replaced": [_record(record) for record in others if record.id not in standing],
    }
    current = {"id": fact.id, "at": fact.at.isoformat(), "kind": fact.kind, "sources": list(fact.sources)}
    return _record(merged.wording) | current | {name: records for name, records in history.items() if records}
