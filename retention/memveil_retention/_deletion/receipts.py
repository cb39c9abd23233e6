"""Signs receipts, and keeps them for the auditor's report."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import insert, select

from memveil_retention._errors import StoreError
from memveil_retention._keys.cipher import binding, new_id
from memveil_retention._model.receipt import Receipt
from memveil_retention._records.store import RecordStore
from memveil_retention._tables.schema import app_copies, receipts

_ALWAYS_BEYOND_REACH = (
    "Earlier copies of the key store, such as a backup of the whole folder, until the master key is rotated.",
    "Whatever the app keeps or sends itself: unwrapped checkpoints, logs, traces and its model's provider.",
)
_ON_A_SERVER = (
    "Wrapped copies of the destroyed keys in PostgreSQL's dead rows, write-ahead log, replicas and backups. They open "
    "until the master key is rotated and the old one destroyed."
)
_OURS = ("The key store and the data store.", "Search indexes and caches, in every process by its next read.")


@dataclass
class ReceiptDraft:
    """A receipt in the making. It is complete until something is found to be `left`."""

    request: str
    reference: str | None
    complete: bool = True
    deleted: Mapping[str, int] = field(default_factory=dict)
    reached: list[str] = field(default_factory=lambda: [*_OURS])
    not_reached: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    def left(self, *notes: str) -> None:
        self.complete &= not notes
        self.not_reached += notes


class Receipts:
    def __init__(self, store: RecordStore) -> None:
        self._store = store

    def name_from_now_on(self, copy: str) -> None:
        """Have the receipts of every process list a place where the app is seen to keep text."""
        with self._store.keys.write(None) as connection:
            connection.execute(self._store.keys.insert_new(app_copies), {"name": copy})

    def issue(self, draft: ReceiptDraft, *, always_kept: bool = False) -> Receipt:
        store, ring, id_ = self._store, self._store.keyring, new_id()
        with store.keys.read() as connection:
            copies = connection.scalars(select(app_copies.c.name)).all()
        receipt = Receipt(
            request=draft.request,
            complete=draft.complete,
            deleted=dict(draft.deleted),
            at=store.now(),
            reached=tuple(draft.reached),
            not_reached=(
                *draft.not_reached,
                *copies,
                *[_ON_A_SERVER] * store.keys.is_a_server,
                *_ALWAYS_BEYOND_REACH,
            ),
            kept=tuple(draft.kept),
            reference=draft.reference,
        )._signed(ring.signing_key)
        if always_kept or draft.deleted or not draft.complete:
            sealed = ring.receipt_key.seal(json.dumps(receipt.to_dict()).encode(), binding(ring.store, id_))
            with suppress(StoreError), store.keys.write(None) as connection:  # the deletion stands either way
                connection.execute(insert(receipts), {"id": id_, "sealed": sealed})
        return receipt

    def all(self) -> list[dict[str, Any]]:
        """Of every request that deleted something or fell short, the newest first."""
        ring = self._store.keyring
        with self._store.keys.read() as connection:
            rows = connection.execute(select(receipts)).all()
        opened = [json.loads(ring.receipt_key.open(row.sealed, binding(ring.store, row.id))) for row in rows]
        return sorted(opened, key=lambda receipt: receipt["at"], reverse=True)
