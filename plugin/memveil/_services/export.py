"""All that is readable about one user, ready for JSON."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from memveil._records.documents import PASSAGE, full_text, passages_of
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import live_facts
from memveil._records.statement import Statement
from memveil._services.checkpoints import Checkpoints
from memveil_retention._interface.records import Record, RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.records import Subject
    from memveil_retention._interface.store import Store


def export_user(
    store: Store, checkpoints: Checkpoints, subject: Subject | None, *, unmask_threads: bool, everything: bool
) -> dict[str, list[dict[str, Any]]]:
    if not subject:
        return export(None) | {"thread": [], "team": []}
    with store.read(subject) as cache:
        layers, placeholders = export(cache), cache.values.placeholders
        held = (each for each in cache.records.values() if each.header.layer in layers and not cache.is_live(each))
        hidden = sorted(held, key=lambda each: each.order)
    for record in hidden if everything else ():
        layers[record.header.layer].append(_hidden(record))
    is_masked = not (unmask_threads or everything)
    layers["thread"] = threads = checkpoints.export(subject, placeholders if is_masked else None, everything=everything)
    layers["team"] = [
        {"team": each.team_name, "role": each.role, "wrote": store.teams.contributions(each)}
        for each in store.teams.of(subject)
    ]
    store.audit.log("export", subject, {layer: len(records) for layer, records in layers.items()})
    left_out = {
        "records that have expired or were hidden, and are not yet purged": len(hidden) * (not everything),
        "threads that have expired or were hidden, and are not yet purged": len(store.threads.all(subject))
        - len(threads),
        "threads whose names and addresses are masked here": is_masked * sum("state" in each for each in threads),
        "files in threads": sum(each.pop("files_left_out", 0) for each in threads),
        "messages that only a thread's earlier checkpoints hold": sum(
            each.pop("earlier_messages_left_out", 0) for each in threads
        ),
        "threads in a saver that can't be reached from here": sum("out_of_reach" in each for each in threads),
    }
    told = [{"what": what, "count": count} for what, count in left_out.items() if count > 0]
    return layers | ({"left_out": told} if told else {})


def export(cache: RecordCache | None) -> dict[str, list[dict[str, Any]]]:
    if cache is None:
        return {layer: [] for layer in ("journal", "summary", "note", "fact", "vault", "item", "document", "card")}
    return {
        "journal": [_record(entry) | {"role": entry.content.kind} for entry in cache.live("journal")],
        "summary": [_summary(summary) for summary in cache.live("summary")],
        "note": [_note(note) for note in cache.live("note")],
        "fact": [_fact(fact, cache.now) for fact in live_facts(cache)],
        "vault": [_record(kept) | {"value": kept.content.value} for kept in cache.live("vault")],
        "item": [_record(item) for item in cache.live("item")],
        "document": [_document(each, cache) for each in cache.live("document") if each.content.kind != PASSAGE],
        "card": [
            _record(each) | {"card": each.header.restates or each.id, "sources": list(each.header.sources)}
            for each in cache.live("card")
        ],
    }


def _record(record: Record) -> dict[str, Any]:
    content = record.content
    optional = {
        "thread": content.thread,
        "scope": content.scope,
        "tags": [*content.tags],
        "missed_detectors": [*content.missed],
    }
    filled = {name: value for name, value in optional.items() if value}
    return {"id": record.id, "at": record.header.at.isoformat(), "text": content.text.text, **filled}


def _document(document: Record, cache: RecordCache) -> dict[str, Any]:
    tags = next((each.content.tags for each in passages_of(cache, document)), ())
    optional = {"tags": [*tags], "sources": [*document.header.sources]}
    texts = {"title": document.content.text.text, "text": full_text(cache, document)}
    return (
        {name: value for name, value in _record(document).items() if name != "tags"}
        | texts
        | {name: value for name, value in optional.items() if value}
    )


def _hidden(record: Record) -> dict[str, Any]:
    optional = {
        "role" if record.header.layer == "journal" else "kind": record.content.kind,
        "value": record.content.value,
    }
    return _record(record) | {"hidden": True} | {name: value for name, value in optional.items() if value}


def _summary(summary: Record) -> dict[str, Any]:
    return _record(summary) | {"derived": True, "of": summary.content.kind, "sources": list(summary.header.sources)}


def _note(note: Record) -> dict[str, Any]:
    traits = Statement.of(note).traits
    optional = {
        "pending": note.header.status == "pending",
        "sensitive": list(traits.tags),
        "days": list(traits.days or ()),
        "updated_by": list(note.header.updated_by),
    }
    return _record(note) | {"sources": list(note.header.sources)} | {k: v for k, v in optional.items() if v}


def _fact(merged: FactHistory, now: datetime) -> dict[str, Any]:
    held = merged.at(now)
    fact, standing = (held or merged).fact, {each.id for each in (held or merged).standing}
    others = [each.record for each in merged.statements if each.text != fact.text]
    optional = {
        "until": fact.until and fact.until.isoformat(),
        "ended": not held or held.is_outdated,
        "updated_by": [id_ for each in (held or merged).standing for id_ in each.record.header.updated_by],
        "pending": merged.holds.record.header.status == "pending",
        "pinned": fact.pinned,
        "sensitive": list(fact.sensitive),
        "other_wordings": [_record(record) for record in others if record.id in standing],
        "replaced": [_record(record) for record in others if record.id not in standing],
    }
    current = {"id": fact.id, "text": fact.text, "since": fact.since.isoformat(), "at": fact.at.isoformat()}
    about = {"kind": fact.kind, "by": fact.by, "sources": list(fact.sources)}
    return _record((held or merged).wording.record) | current | about | {k: v for k, v in optional.items() if v}
