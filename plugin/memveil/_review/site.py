"""Which page answers an address. A user is known in addresses only by a random handle."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from functools import partial

from starlette.responses import Response

from memveil._review import store_pages
from memveil._review.dossier import Dossier
from memveil._review.report import overview, style
from memveil._review.session import Form, Session, download, in_plain_words
from memveil._review.user_pages import READS, VIEWS, WRITES, Visit
from memveil_redaction import InputError, MemveilError
from memveil_retention._interface.records import Erased


class Site(Session):
    def answer(self, path: str, form: Form, *, is_a_post: bool) -> Response:
        try:
            return self._route(path.strip("/").split("/"), form, is_a_post)
        except Erased:
            return self.problem("This user is no longer in the store.", 404)
        except MemveilError as error:
            return self.problem(in_plain_words(error), 400 if isinstance(error, InputError) else 503)

    def _route(self, path: Sequence[str], form: Form, is_a_post: bool) -> Response:
        match path, is_a_post:
            case [""], False:
                return self.page("overview", report=overview(self.memory._store))
            case ["style.css"], False:
                return Response(style(), media_type="text/css")
            case ["playground"], _:
                return store_pages.playground(self, form.get("text", "").replace("\r\n", "\n") if is_a_post else "")
            case ["teams"], _:
                return store_pages.team(self, form.get("team", "") if is_a_post else None)
            case ["mentions"], _:
                return store_pages.mentions(self, form.get("value", "") if is_a_post else None)
            case ["mentions", "export"], True:
                return store_pages.export_mentions(self, form)
            case ["mentions", "forget"], True:
                return self.change(form, partial(store_pages.forget_mentions, self, form))
            case ["redactor"], False:
                return store_pages.redactor(self)
            case ["redactor", "count"], True:
                return store_pages.rescrub(self, dry_run=True)
            case ["redactor", "rescrub"], True:
                return self.change(form, partial(store_pages.rescrub, self, dry_run=False))
            case ["redactor", "evaluate"], True:
                return store_pages.measure(self, form)
            case ["users"], False:
                return self.page("lookup", unknown=False)
            case ["users"], True:
                return self._look_up(form.get("user", ""))
            case ["receipts", id_], False if id_ in self.receipts:
                receipt, back, deleted = self.receipts[id_]
                shown = {"receipt": receipt.to_dict(), "deleted": deleted, "public_key": self.memory.public_key}
                return self.page("receipt", 200, id=id_, back=back, **shown)
            case ["receipts", id_, "receipt.json"], False if id_ in self.receipts:
                return download("receipt.json", self.receipts[id_].receipt.to_dict())
            case ["users", handle, action], _ if handle in self.users and action in (
                (*READS, *WRITES) if is_a_post else VIEWS
            ):
                visit = partial(self._visit, handle, action, form, is_a_post)
                return self.change(form, visit) if action in WRITES else visit()
        return self.problem("There is no such page. Look the user up again.", 404)

    def _visit(self, handle: str, action: str, form: Form, is_a_post: bool) -> Response:
        visit = Visit(self, handle, Dossier(self.memory, self.users[handle]), form, is_a_post)
        response: Response = getattr(visit, action)()
        return response

    def _look_up(self, typed: str) -> Response:
        if not (
            user := next((each for each in (typed, typed.strip()) if each and self.memory._store.find(each)), None)
        ):
            return self.page("lookup", 404, unknown=True)
        self.users[handle := secrets.token_hex(8)] = user
        return self.go(f"users/{handle}/facts")
