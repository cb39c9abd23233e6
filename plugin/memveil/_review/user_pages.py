"""The pages about one user, and what their forms do."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import groupby
from typing import Any

from starlette.responses import Response

from memveil._review.dossier import Dossier
from memveil._review.session import Form, Session, download, in_plain_words
from memveil._review.store_pages import shared_by
from memveil._review.templates import noun
from memveil._services.forgetting.deletion import Selection
from memveil._services.stored_settings import check_detectors
from memveil._user import User
from memveil_redaction import InputError
from memveil_retention._interface.store import Outcome

VIEWS = ("facts", "notes", "journal", "threads", "documents", "teams", "prompt", "vault", "other", "hidden", "delete")
READS = ("prompt", "reveal", "export", "preview")
WRITES = ("edit", "pin", "confirm", "forget", "restore", "erase")
_PAGE = 50
_MOST_PASSAGES = 500
_OTHER_LAYERS = ("summary", "item", "card")
_CONTEXT = 200  # characters around the words that are cut


@dataclass(frozen=True)
class Visit:
    """One request about one user. Each public method is a page or a form."""

    site: Session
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

    def documents(self) -> Response:
        return self._page("documents", **self._paged(self.dossier.documents()), most=_MOST_PASSAGES)

    def teams(self) -> Response:
        memory = self.site.memory
        rows = [
            (each.role, shared_by(memory.team(each.team_name))) for each in memory._store.teams.of(self.dossier.subject)
        ]
        return self._page("teams", **self._paged(rows))

    def other(self) -> Response:
        return self._page("other", **self._paged(self.dossier.rows(*_OTHER_LAYERS)))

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
        if self.site.read_only:
            return self.site.change({}, Response)
        return self._page("delete", problem=None, form={})

    def export(self) -> Response:
        return download("export.json", self._user().export(everything=True))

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
        values: dict[str, Any] = {
            "destroyed": shown,
            "revised": [
                [*_cut_words(each.content.text.text, outcome.left_of[each.id].text)] for each in outcome.revised
            ],
            "threads": self.dossier.thread_names(outcome.threads),
        }
        values |= {"possible": outcome.possible, "chosen": self._chosen, "most": 2 * _PAGE}
        return self._page("preview", **values)

    def forget(self) -> Response:
        if not ((outcome := self._outcome()).touches_a_record or outcome.threads):
            return self.site.problem("Nothing of this user's matches, so nothing was deleted.", 404)
        receipt = self._user().forget(**self._chosen, soft="soft" in self.form)
        deleted = Counter(receipt.deleted)
        passages = sum(noun(each) == "passage" for each in outcome.destroyed) if deleted else 0
        deleted.update(document=-passages, passage=passages)
        return self.site.to_receipt(receipt, f"users/{self.handle}/facts", +deleted)

    def restore(self) -> Response:
        self._user().restore(self.form.get("id"))
        return self._back("hidden")

    def erase(self) -> Response:
        try:
            if self.form.get("typed", "").strip() != self.site.users[self.handle].strip():
                raise InputError("That is not this user's id, so nothing was deleted.")
            reference = self.form.get("reference") or None
            return self.site.to_receipt(self._user().erase(stop_remembering="stop" in self.form, reference=reference))
        except InputError as error:
            return self._page("delete", status=400, problem=in_plain_words(error), form=self.form)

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
        pages = max(math.ceil(len(rows) / _PAGE), 1)
        number = min(self._number if at is None else at // _PAGE + 1, pages)
        return {
            "rows": rows[(number - 1) * _PAGE : number * _PAGE],
            "number": number,
            "pages": pages,
            "total": len(rows),
        }

    def _counts(self) -> dict[str, int]:
        """Of the rows on each tab."""
        dossier = self.dossier
        tabs: dict[str, Sequence[object]] = {
            "Facts": dossier.facts(),
            "Notes": dossier.rows("note"),
            "Journal": dossier.rows("journal"),
            "Threads": dossier.threads(),
            "Documents": dossier.documents(),
            "Teams": self.site.memory._store.teams.of(dossier.subject),
            "Vault": dossier.rows("vault"),
            "Other records": dossier.rows(*_OTHER_LAYERS),
            "Restorable": dossier.hidden(),
        }
        return {name: len(rows) for name, rows in tabs.items()}

    def _page(self, name: str, event: str = "view", status: int = 200, **values: Any) -> Response:
        site, subject = self.site, self.dossier.subject
        site.memory._store.audit.log(event, subject)  # first, so that nothing is shown unlogged
        about = {"id": site.users[self.handle], "counts": self._counts(), "on_hold": subject.on_hold}
        about["remembered"] = site.memory._store.consent.allows(subject.consents)
        return site.page(name, status, user=about, here=f"/{site.token}/users/{self.handle}", **values)


def _cut_words(text: str, left: str) -> Iterator[tuple[str, bool]]:
    """A text in pieces, each with whether it goes. What is left of it are some of its parts, in any order."""
    kept = [False] * len(text)
    for part in filter(None, re.split("[…\n]", left)):
        if (at := text.find(part)) >= 0:
            kept[at : at + len(part)] = [True] * len(part)
    at = 0
    for stays, run in groupby(kept):
        words, at = text[at : at + (size := len([*run]))], at + size
        yield (
            words if size < 2 * _CONTEXT else f"{words[:_CONTEXT]} … {words[-_CONTEXT:]}",
            not stays and bool(words.strip()),
        )
