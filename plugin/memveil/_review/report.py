"""A store for an auditor. Nothing here reads as content: it is settings, counts, times and receipts."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from importlib.resources import files
from typing import Any

from memveil._review.templates import render
from memveil._services.forgetting.references import personal_types
from memveil._services.strengths import lacking
from memveil_redaction._interface.redacting import Engine, PlaceholderMap
from memveil_retention._interface.operations import AGES, AHEAD, REVISION, read_settings, survey
from memveil_retention._interface.records import EVERY_LAYER
from memveil_retention._interface.store import Store

_GETS = {
    "redactor": "Text that the other detectors have not caught, before it is stored",
    "model": "Redacted messages and facts, to find facts and write summaries",
    "embedder": "Redacted records and queries, to make vectors",
}
_RULES = {
    "thread": "From its last use. Each turn starts it anew.",
    "journal": "From when it was said.",
    "summary": "From its oldest entry.",
    "note": "From when it was said or last confirmed. A correction stays as long as what it corrects.",
    "fact": "From when it was last stated or confirmed, which starts it anew.",
    "vault": "From the value's last mention, which starts it anew. It stays longer while a fact or a note needs it.",
    "item": "From when it was last put or refreshed, which starts it anew.",
    "document": "From when it was last added, which starts it anew.",
    "card": "Each version, from when it was set.",
}


def overview(store: Store, progress: Callable[[int], object] = lambda _: None) -> dict[str, Any]:
    found, noted = survey(store, progress), read_settings(store.keys)
    days = (found.at.date() + timedelta(day) for day in range(AHEAD.days + 1))
    return {
        "at": found.at,
        "users": found.users,
        "on_hold": found.on_hold,
        "with_own_policies": found.with_own_policies,
        "sweep_every": _span(store.retention.sweep_every),
        "layers": {
            layer: {name: _span(span) for name, span in vars(store.retention.of(layer)).items()}
            | {"rule": _RULES[layer]}
            | {"live": found.live[layer], "in_grace": found.in_grace[layer], "overdue": found.overdue[layer]}
            | {"by_age": {age: found.by_layer_and_age[layer, age] for age in AGES}}
            for layer in EVERY_LAYER
        },
        "expiring": {day.isoformat(): found.expiring_by_day.get(day, Counter()).total() for day in days},
        "expiring_by_layer": {day.isoformat(): dict(each) for day, each in sorted(found.expiring_by_day.items())},
        "written_without": lacking(store),
        "audit_kept_for": _span(store.retention.audit.keep),
        "redactions": dict(found.redactions_by_type.most_common()),
        "missed_by_a_detector": found.missed_by_a_detector,
        "unmeasured_scripts": dict(found.in_unmeasured_scripts.most_common()),
        "settings": {
            name: noted.get(name)
            for name in ("actions", "detectors", "sensitive", "opt_in", "keep_requested", "keep_contacts")
        },
        "recipients": [
            {"setting": use, "gets": _GETS[use], **who} for use, who in noted.get("recipients", {}).items() if who
        ],
        "parked_jobs": sum(job.parked for job in store.jobs.all()),
    }


def gather(store: Store, redactor: Engine, progress: Callable[[int], object]) -> dict[str, Any]:
    verified = store.verify(progress)
    return overview(store, progress) | {
        "format": REVISION,
        "servers": {each.part: each.name for each in (store.keys, store.blobs) if each.is_a_server},
        "app_stores": store.external.owed(),
        "audit": {
            "breaks_at": verified.audit_breaks_at,
            "unreadable_records": len(verified.unreadable),
            "events": dict(Counter(event.event for event in store.audit.events()).most_common()),
        },
        "public_key": store.keyring.signing_key.public_key,
        "receipts": [_without_personal_data(each, redactor) for each in store.receipts.all()],
    }


def as_html(report: dict[str, Any]) -> str:
    return render("report.html", report=report, style=style())


def style() -> str:
    return (files("memveil._review") / "pages/style.css").read_text("utf-8")


def _span(span: timedelta | None) -> str | None:
    if span is None:
        return None
    count, unit = (span / timedelta(days=1), "day") if span.days else (span / timedelta(hours=1), "hour")
    return f"{count:g} {unit}{'s' * (count != 1)}"


def _without_personal_data(receipt: dict[str, Any], redactor: Engine) -> dict[str, Any]:
    """Format 1 took references with names and phones in them. Such a receipt no longer verifies as it is shown."""
    reference = receipt["reference"]
    is_personal = reference and personal_types(redactor, reference, PlaceholderMap())
    return receipt | {"reference": "(withheld: it holds personal data)"} if is_personal else receipt
