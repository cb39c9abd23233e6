"""The pages that are about no one user: teams, third parties and the redactor."""

from __future__ import annotations

from typing import Any

from starlette.responses import Response

from memveil._files.evaluating import evaluate
from memveil._review.session import Form, Session, download
from memveil._services.rescrubbing import ON_HOLD, OUT_OF_REACH
from memveil._services.stored_settings import check_same_redactor
from memveil._services.strengths import lacking
from memveil._team import Team
from memveil_redaction import InputError

_LONGEST_SAMPLE = 20_000
_MOST_MATCHES = 2000


def shared_by(team: Team) -> dict[str, Any]:
    return {"name": team._id, "facts": team.facts(), "documents": team.documents()}


def team(site: Session, typed: str | None) -> Response:
    store = site.memory._store
    name = next((each for each in (typed, (typed or "").strip()) if each and store.teams.find(each)), None)
    if not name:
        return site.page("team", 200 if typed is None else 404, unknown=typed is not None, team=None)
    store.audit.log("view", store.teams.find(name))
    return site.page("team", unknown=False, team=shared_by(found := site.memory.team(name)), members=found.members())


def mentions(site: Session, value: str | None) -> Response:
    draft = None if value is None else site.memory.export(mentioning=value)
    return site.page("mentions", value=value or "", draft=draft, most=_MOST_MATCHES)


def export_mentions(site: Session, form: Form) -> Response:
    return download("mentions.json", site.memory.export(mentioning=form.get("value", "")))


def forget_mentions(site: Session, form: Form) -> Response:
    leave_out, also = (
        [name.removeprefix(box) for name in form if name.startswith(box)] for box in ("leave_out ", "also ")
    )
    value, reference = form.get("value", ""), form.get("reference") or None
    return site.to_receipt(site.memory.forget(mentioning=value, reference=reference, leave_out=leave_out, also=also))


def redactor(site: Session, **results: Any) -> Response:
    nothing = {"counts": None, "is_a_dry_run": False, "scores": None}
    return site.page("redactor", 200, lacking=lacking(site.memory._store), **nothing | results)


def rescrub(site: Session, *, dry_run: bool) -> Response:
    check_same_redactor(site.memory._store, site.memory._settings)
    counts = site.memory.rescrub(dry_run=dry_run)
    passed_over = {name: counts.pop(name) for name in (ON_HOLD, OUT_OF_REACH) if name in counts}
    return redactor(site, counts=counts, passed_over=passed_over, is_a_dry_run=dry_run)


def measure(site: Session, form: Form) -> Response:
    check_same_redactor(store := site.memory._store, settings := site.memory._settings)
    scores = evaluate(settings.redactor, iter([form.get("sample", "")]), ignore=(), misses="misses" in form)
    store.audit.log("evaluate", None, {"texts": scores["texts"]})
    return redactor(site, scores=scores)


def playground(site: Session, text: str) -> Response:
    if len(text) > _LONGEST_SAMPLE:
        raise InputError(f"The playground takes {_LONGEST_SAMPLE:,} characters. Use `memveil redact` for more.")
    engine, at, pieces = site.memory._settings.redactor, 0, list[tuple[str, Any]]()
    for span in engine.find(text):
        pieces += [(text[at : span.start], None), (text[span.start : span.end], span)]
        at = span.end
    values: dict[str, Any] = {"pieces": [*pieces, (text[at:], None)], "actions": engine.finder.actions}
    return site.page("playground", text=text, redacted=engine.redact(text).text, **values)
