"""The pages, and what their forms do. A user is known in URLs only by a random handle."""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from starlette.responses import HTMLResponse, RedirectResponse, Response

from memveil._memory import Memory
from memveil._review.dossier import Dossier
from memveil._review.report import overview, style
from memveil._review.templates import render
from memveil._services.forgetting.deletion import Selection
from memveil._services.stored_settings import check_detectors
from memveil._user import User
from memveil_redaction import InputError, MemveilError
from memveil_retention import Receipt
from memveil_retention._interface.records import EVERY_LAYER, Erased
from memveil_retention._interface.store import Outcome

Form = Mapping[str, str]

PAGE = 50
_LONGEST_SAMPLE = 20_000
_VIEWS = ("facts", "notes", "journal", "threads", "prompt", "vault", "other", "hidden", "delete")
_READS = ("prompt", "reveal", "export", "preview")
_WRITES = ("edit", "pin", "confirm", "forget", "restore", "erase")


class Site:
    def __init__(self, memory: Memory, token: str, csrf: str, *, read_only: bool) -> None:
        self.memory, self.token, self.csrf, self.read_only = memory, token, csrf, read_only
        self.users: dict[str, str] = {}  # by handle
        self.receipts: dict[str, tuple[Receipt, str | None]] = {}  # each with the page to go back to

    def answer(self, path: str, form: Form, *, is_a_post: bool) -> Response:
        try:
            return self._route(path.strip("/").split("/"), form, is_a_post)
        except Erased:
            return self.problem("This user is no longer in the store.", 404)
        except MemveilError as error:
            return self.problem(str(error), 400 if isinstance(error, InputError) else 503)

    def page(self, name: str, status: int = 200, **values: Any) -> Response:
        shared = {"root": f"/{self.token}", "csrf": self.csrf, "read_only": self.read_only, "page": name}
        return HTMLResponse(render(f"{name}.html", **shared, **values), status)

    def problem(self, message: str, status: int) -> Response:
        return self.page("problem", status, message=message)

    def go(self, path: str) -> Response:
        return RedirectResponse(f"/{self.token}/{path}", 303)

    def to_receipt(self, receipt: Receipt, back: str | None = None) -> Response:
        self.receipts[id_ := secrets.token_hex(8)] = receipt, back
        return self.go(f"receipts/{id_}")

    def _route(self, path: Sequence[str], form: Form, is_a_post: bool) -> Response:
        match path, is_a_post:
            case [""], False:
                return self.page("overview", report=overview(self.memory._store))
            case ["style.css"], False:
                return Response(style(), media_type="text/css")
            case ["playground"], _:
                return self._playground(form.get("text", "").replace("\r\n", "\n") if is_a_post else "")
            case ["users"], False:
                return self.page("lookup", unknown=False)
            case ["users"], True:
                return self._look_up(form.get("user", ""))
            case ["receipts", id_], False if id_ in self.receipts:
                return self.page("receipt", receipt=self.receipts[id_][0].to_dict(), id=id_, back=self.receipts[id_][1])
            case ["receipts", id_, "receipt.json"], False if id_ in self.receipts:
                return _download("receipt.json", self.receipts[id_][0].to_dict())
            case ["users", handle, action], _ if handle in self.users:
                if is_a_post and action in _WRITES and self.read_only:
                    return self.problem("The page is read-only. Start it without --read-only to make changes.", 403)
                if action in ((*_READS, *_WRITES) if is_a_post else _VIEWS):
                    visit = _Visit(self, handle, Dossier(self.memory, self.users[handle]), form, is_a_post)
                    response: Response = getattr(visit, action)()
                    return response
        return self.problem("There is no such page. Look the user up again.", 404)

    def _look_up(self, typed: str) -> Response:
        if not (
            user := next((each for each in (typed, typed.strip()) if each and self.memory._store.find(each)), None)
        ):
            return self.page("lookup", 404, unknown=True)
        self.users[handle := secrets.token_hex(8)] = user
        return self.go(f"users/{handle}/facts")

    def _playground(self, text: str) -> Response:
        if len(text) > _LONGEST_SAMPLE:
            raise InputError(f"The playground takes {_LONGEST_SAMPLE:,} characters. Use `memveil redact` for more.")
        redactor, at, pieces = self.memory._settings.redactor, 0, list[tuple[str, Any]]()
        for span in redactor.find(text):
            pieces += [(text[at : span.start], None), (text[span.start : span.end], span)]
            at = span.end
        values: dict[str, Any] = {"pieces": [*pieces, (text[at:], None)], "actions": redactor.finder.actions}
        return self.page("playground", text=text, redacted=redactor.redact(text).text, **values)


@dataclass(frozen=True)
class _Visit:
    """One request about one user. Each public method is a page or a form."""

    site: Site
    handle: str
    dossier: Dossier
    form: Form
    is_a_post: bool

    def facts(self) -> Response:
        return self._page("facts", **self._paged(self.dossier.facts()[::-1]))

    def notes(self) -> Response:
        return self._page("notes", **self._paged(self.dossier.rows("note")))

    def journal(self) -> Response:
        rows, day = self.dossier.rows("journal"), self.form.get("day")
        later = sum(f"{row.record.header.at.astimezone(UTC):%Y-%m-%d}" > day for row in rows) if day else None
        return self._page("journal", **self._paged(rows, later))

    def threads(self) -> Response:
        return self._page("threads", **self._paged(self.dossier.threads()))

    def other(self) -> Response:
        return self._page(
            "other", **self._paged(self.dossier.rows(*{*EVERY_LAYER} - {"journal", "note", "fact", "vault"}))
        )

    def hidden(self) -> Response:
        return self._page("hidden", **self._paged(self.dossier.hidden()))

    def vault(self) -> Response:
        return self._page("vault", **self._paged(self.dossier.rows("vault")), revealed=None)

    def reveal(self) -> Response:
        return self._page("vault", "reveal", **self._paged(self.dossier.rows("vault")), revealed=self.form.get("id"))

    def prompt(self) -> Response:
        asked = self.form if self.is_a_post else {}
        message, reveals = asked.get("message", ""), "reveal" in asked
        block = self._user(asked.get("scope")).explain(message, hide_vault=not reveals) if message else None
        values: dict[str, Any] = {
            "message": message,
            "shown": block,
            "scope": asked.get("scope"),
            "scopes": self.dossier.scopes(),
        }
        return self._page("prompt", "reveal" if reveals else "view", **values)

    def delete(self) -> Response:
        return self._page("delete", mistyped=False)

    def export(self) -> Response:
        return _download("export.json", self._user().export())

    def edit(self) -> Response:
        check_detectors(self.site.memory._store, self.site.memory._settings)
        self._user(self.form.get("scope")).edit(self._id, self.form.get("text", ""))
        return self._back("facts")

    def pin(self) -> Response:
        user = self._user(self.form.get("scope"))
        (user.pin if "on" in self.form else user.unpin)(self._id)
        return self._back("facts")

    def confirm(self) -> Response:
        self._user(self.form.get("scope")).confirm(self._id)
        return self._back("notes" if self.form.get("tab") == "notes" else "facts")

    def preview(self) -> Response:
        outcome = self._outcome()
        shown = sorted((r for r in outcome.destroyed if r.header.layer != "placeholder"), key=lambda r: r.order)
        values: dict[str, Any] = outcome._asdict() | {"destroyed": shown, "chosen": self._chosen, "most": 2 * PAGE}
        return self._page("preview", **values)

    def forget(self) -> Response:
        if not ((outcome := self._outcome()).touches_a_record or outcome.threads):
            return self.site.problem("Nothing of this user's matches, so nothing was deleted.", 404)
        return self.site.to_receipt(
            self._user().forget(**self._chosen, soft="soft" in self.form), f"users/{self.handle}/facts"
        )

    def restore(self) -> Response:
        self._user().restore(self.form.get("id"))
        return self._back("hidden")

    def erase(self) -> Response:
        if self.form.get("typed", "").strip() != self.site.users[self.handle].strip():
            return self._page("delete", status=400, mistyped=True)
        receipt = self._user().erase(stop_remembering="stop" in self.form, reference=self.form.get("reference") or None)
        return self.site.to_receipt(receipt)

    @property
    def _id(self) -> str:
        return self.form.get("id", "")

    @property
    def _chosen(self) -> dict[str, Any]:
        return {name: self.form[name] for name in ("record_id", "thread", "mentioning") if name in self.form}

    def _outcome(self) -> Outcome:
        return self._user()._deletion.preview(self.dossier.subject, Selection(**self._chosen))

    def _user(self, scope: str | None = None) -> User:
        return self.site.memory._user(self.site.users[self.handle], scope)

    def _back(self, view: str) -> Response:
        return self.site.go(f"users/{self.handle}/{view}?page={self._number}")

    @property
    def _number(self) -> int:
        given = self.form.get("page", "")
        return max(int(given), 1) if given.isdecimal() and len(given) < 9 else 1

    def _paged(self, rows: Sequence[Any], at: int | None = None) -> dict[str, Any]:
        pages = max(math.ceil(len(rows) / PAGE), 1)
        number = min(self._number if at is None else at // PAGE + 1, pages)
        return {"rows": rows[(number - 1) * PAGE : number * PAGE], "number": number, "pages": pages, "total": len(rows)}

    def _page(self, name: str, event: str = "view", status: int = 200, **values: Any) -> Response:
        site, subject = self.site, self.dossier.subject
        site.memory._store.audit.log(event, subject)  # first, so that nothing is shown unlogged
        about = {"id": site.users[self.handle], "counts": self.dossier.counts(), "on_hold": subject.on_hold}
        about["remembered"] = site.memory._store.consent.allows(subject.consents)
        return site.page(name, status, user=about, here=f"/{site.token}/users/{self.handle}", **values)


def _download(name: str, value: object) -> Response:
    text = json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace")
    return Response(
        text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type="application/json"
    )
