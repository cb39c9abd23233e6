"""Makes documents of the files in a user's messages, off the turn's path. The bytes wait in memory only."""

from __future__ import annotations

import base64
import logging
import mimetypes
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage

from memveil._recall.vectors import fill
from memveil._records.messages import role_of
from memveil._services.documents.converting import LARGEST, as_text
from memveil._services.lanes import Lane, told
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_retention._interface.records import Erased, Record, Subject, new_id

if TYPE_CHECKING:
    from memveil._services.turn import Turn
    from memveil_retention._interface.store import Store

MOST_WAITING = 10 * LARGEST  # bytes
_CLOSING_SECONDS = 86_400
_LONGEST_NAME = 200
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")

log = logging.getLogger("memveil")


@dataclass(frozen=True, repr=False)
class _File:
    subject: Subject
    entry: Record
    since: datetime
    block: Mapping[str, Any]

    @property
    def size(self) -> int:
        return sum(len(each) for each in self.block.values() if isinstance(each, str | bytes))


class Attachments:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._waiting = deque[_File]()
        self._lane = Lane("memveil-attachments")

    def with_ids(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """A message's entry is found by its id, so one with a file needs one."""
        return [e.model_copy(update={"id": new_id()}) if not e.id and self._files_in(e) else e for e in messages]

    @contextmanager
    def of(self, turn: Turn, messages: Sequence[BaseMessage]) -> Iterator[None]:
        """Around a turn's commit. It queues the files of the messages that the commit journals."""
        new = [(e.id, files) for e in messages if e.id and (files := self._files_in(e)) and not turn.entry_of(e.id)]
        since = self._store.now()
        yield
        for id_, files in new:
            for file in (_File(turn.subject, entry, since, each) for each in files if (entry := turn.entry_of(id_))):
                if file.size + sum(each.size for each in self._waiting.copy()) > MOST_WAITING:
                    log.warning("memveil: an attachment was not kept, since too many are waiting to be read.")
                else:
                    self._waiting.append(file)
                    self._lane.wake(self._work)

    def finish(self) -> None:
        self._lane.close(_CLOSING_SECONDS)

    def _files_in(self, message: BaseMessage) -> list[Mapping[str, Any]]:
        if self._settings.attachments is False or isinstance(message.content, str) or role_of(message) != "user":
            return []
        return [
            each for each in message.content_blocks if each["type"] in ("file", "image", "audio", "video", "text-plain")
        ]

    def _work(self) -> None:
        while self._waiting:
            try:
                with suppress(Erased):
                    self._keep(self._waiting.popleft())
            except Exception as error:  # noqa: BLE001 - one file must not hold up the others
                log.warning("memveil: an attachment was not kept. %s", told(error))

    def _keep(self, file: _File) -> None:
        from memveil._services.documents import adding

        store, settings = self._store, self._settings
        name, content, media_type = _read(file.block)
        text = as_text(content, settings.readers, media_type)
        version = adding.prepare(store, settings, file.subject, text, name, context=False, shows_progress=False)
        with store.transaction(file.subject) as transaction:
            # A deletion since its turn could not see into the file, and may have meant something in it.
            by_the_user = store.audit.may_have(file.subject, ("forget", "hide"), file.since)
            if by_the_user or store.audit.has("forget a third party", file.since):
                raise InputError("Something was forgotten while it was being read, and may have been in it.")
            if not transaction.cache.still_has([file.entry]):
                raise Erased
            adding.attach(transaction, file.entry, version)
        if settings.embedding:
            fill(settings.embedding, store, file.subject, self._lane.is_open)


def _read(block: Mapping[str, Any]) -> tuple[str, str | bytes, str | None]:
    """A block's name, content and media type. No URL is fetched."""
    places = [block, *(block.get(each) or {} for each in ("extras", "metadata"))]
    name = next((str(p[key]) for p in places for key in ("filename", "name", "title") if p.get(key)), "").strip()
    media_type, encoded = (
        block.get("mime_type") or mimetypes.guess_type(name)[0],
        block.get("base64") or block.get("url"),
    )
    name = name[:_LONGEST_NAME] or f"Attached {'text' if block['type'] == 'text-plain' else block['type']}"
    if isinstance(block.get("text"), str):
        return name, block["text"], media_type
    if isinstance(encoded, str) and (inline := _DATA_URL.match(encoded)):
        media_type, encoded = inline[1] or media_type, encoded[inline.end() :]
    elif not block.get("base64"):
        raise InputError("It is a link or a provider's file id, and memveil fetches nothing. Send its bytes.")
    return name, base64.b64decode(encoded or ""), media_type
