"""What the pages share while the server runs: its secrets, the users that were looked up, and the receipts."""

from __future__ import annotations

import json
import re
import secrets
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from starlette.responses import HTMLResponse, RedirectResponse, Response

from memveil._memory import Memory
from memveil._review.templates import render
from memveil_redaction import MemveilError
from memveil_retention import Receipt

Form = Mapping[str, str]

_PYTHON = re.compile(r"\w\(.*\)|\w=")


class Issued(NamedTuple):
    receipt: Receipt
    back: str | None  # the page to go back to
    deleted: Mapping[str, int] | None  # in the page's words, where they tell more than the layers do


class Session:
    def __init__(self, memory: Memory, token: str, csrf: str, *, read_only: bool) -> None:
        self.memory, self.token, self.csrf, self.read_only = memory, token, csrf, read_only
        self.users: dict[str, str] = {}  # by handle
        self.receipts: dict[str, Issued] = {}
        self._answers: dict[str, Response] = {}
        self._changing = threading.Lock()

    def page(self, name: str, status: int = 200, **values: Any) -> Response:
        shared = {"root": f"/{self.token}", "csrf": self.csrf, "read_only": self.read_only, "page": name}
        return HTMLResponse(render(f"{name}.html", **shared, once=secrets.token_hex(8), **values), status)

    def problem(self, message: str, status: int) -> Response:
        return self.page("problem", status, message=message)

    def go(self, path: str) -> Response:
        return RedirectResponse(f"/{self.token}/{path}", 303)

    def to_receipt(
        self, receipt: Receipt, back: str | None = None, deleted: Mapping[str, int] | None = None
    ) -> Response:
        self.receipts[id_ := secrets.token_hex(8)] = Issued(receipt, back, deleted)
        return self.go(f"receipts/{id_}")

    def change(self, form: Form, act: Callable[[], Response]) -> Response:
        """A form that is sent twice, as by a double click, acts once and gets the same answer both times."""
        if self.read_only:
            return self.problem("The page is read-only. Start it without --read-only to make changes.", 403)
        if "once" not in form:
            return act()
        with self._changing:
            if not (answer := self._answers.get(key := f"{form['once']} {'soft' in form}")):
                answer = act()
            if answer.status_code < 400:
                self._answers[key] = answer
            return answer


def in_plain_words(error: MemveilError) -> str:
    """An error gives its cause and then its remedy. A remedy in Python is of no use on the page."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", str(error).replace("reference=", "The reference"))
    return (
        " ".join(each for each in sentences if not _PYTHON.search(each)) or "That can't be used. Check what you typed."
    )


def download(name: str, value: object) -> Response:
    text = json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace")
    return Response(
        text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type="application/json"
    )
