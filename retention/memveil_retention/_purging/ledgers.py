"""Keeps a store's ledgers truthful: each lists every deletion, or shows that it lacks some.

A store is meant to have one. A second begins when a process can't reach the first, so the key store lists them all.
"""

from __future__ import annotations

import logging
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path
from sqlalchemy import Connection, Row, delete, select, update

from memveil_retention._purging.ledger import GAP, Ledger, Line
from memveil_retention._tables.database import Database
from memveil_retention._tables.schema import keyring, ledgers, subjects

_NOT_NOTED = "The ledger of deletions, which can't be written. Take a new backup, and restore no earlier one."
_ANOTHER = (
    "Another ledger of deletions, which is lost or out of reach from here. Until a process that has it runs, a restore "
    "with that ledger alone may bring this back. `memveil doctor` says what to do."
)
_BEGUN = (
    "memveil: this store's ledger is lost or out of reach, so a new one begins at %s. It can't restore earlier "
    "backups. Name the store's own with ledger=, on storage that lasts; or take a new backup."
)
_SEVERAL = (
    "memveil: other processes note their deletions in another ledger than %s, and a restore will need every one. "
    "Give them all one file on shared storage, with ledger=."
)
_LACKING = "memveil: the ledger %s lacks some deletions, so it can't restore earlier backups. Take a new backup."
_AHEAD = (
    "memveil: this store is behind its ledger, %s, so it may hold what was deleted since. If it is a backup, bring it "
    "back with Memory.restore_backup. If it is a copy, give it its own ledger=."
)

log = logging.getLogger("memveil")


class Ledgers:
    """`own` is the one that this process writes to: the one it was given, else the one that the store already has."""

    def __init__(self, keys: Database, store: str, given: Path | None) -> None:
        self._keys = keys
        self._store = store
        self._identity = keys.identity()
        self._warned: set[str] = set()
        with keys.read() as connection:
            self.own = Ledger(given) if given else find_ledger(store, self._listed(connection))

    def keep_up(self, *, may_be_ahead: bool = True) -> None:
        """Begin the ledger if need be, and mark in it any deletions that were noted elsewhere."""
        with self._keys.write(None) as connection:
            ours = _last_number(connection)
            try:
                self._keep_up(connection, ours)
                if not may_be_ahead and (self.own.last_number() or 0) > ours:
                    self._warn(_AHEAD)
            except OSError as error:
                self._warn(f"memveil: the ledger %s can't be used ({error.strerror}). Pass ledger=.")

    def note(self, connection: Connection, deletions: Sequence[tuple[str, list[str]]]) -> list[str]:
        """Append deletions, each a kind and its ids, and say what a restore might miss."""
        last, missed = _last_number(connection), []
        connection.execute(update(keyring), {"ledger_line": last + len(deletions)})
        try:
            self._keep_up(connection, last)
            self.own.append(Line(number, *each) for number, each in enumerate(deletions, last + 1))
        except OSError:
            missed.append(_NOT_NOTED)
        marked = [self._mark_a_gap(connection, row, last + len(deletions)) for row in self._others(connection)]
        if not all(marked) or (not marked and self._has_a_gap(connection)):  # format 1 did not list a folder's ledger
            missed.append(_ANOTHER)
        return missed

    def after_a_backup(self) -> None:
        """This ledger is whole from here on. A folder's others are listed again if they are still in use."""
        with self._keys.write(None) as connection:
            connection.execute(update(ledgers), {"has_a_gap": False})
        if not self._keys.is_a_server:
            self.retire_others()

    def retire_others(self) -> None:
        """Stop expecting the ledgers that are out of reach from here."""
        with self._keys.write(None) as connection:
            own, rows = self.own.own_id(self._store), connection.execute(select(ledgers)).all()
            gone = [row.id for row in rows if row.id != own and not _is_within_reach(row, self._store)]
            connection.execute(delete(ledgers).where(ledgers.c.id.in_(gone)))

    def standing(self) -> tuple[bool, list[str]]:
        """Whether this ledger lacks a deletion since the latest backup, and the paths of the store's others."""
        with self._keys.read() as connection:
            return self._has_a_gap(connection), [row.path or "unknown" for row in self._others(connection)]

    def _has_a_gap(self, connection: Connection) -> bool:
        return bool(connection.scalar(select(ledgers.c.has_a_gap).where(ledgers.c.id == self.own.own_id(self._store))))

    def _keep_up(self, connection: Connection, ours: int) -> None:
        last, own = self.own.last_number(), self.own.own_id(self._store)
        is_behind = last is None or last < ours or not own
        if is_behind:
            self.own.append([Line(ours, GAP, [self._store, own or secrets.token_hex(16)])])
        id_ = self.own.own_id(self._store)
        listed = {row.id: row for row in connection.execute(select(ledgers))}
        has_a_gap = is_behind and bool(own or ours or listed or self._has_users(connection))
        row = {
            "path": str(self.own.path),
            "key_store": self._identity,
            "key_file": None if self._keys.is_a_server else self._keys.name,
            "has_a_gap": has_a_gap or bool(id_ in listed and listed[id_].has_a_gap),
        }
        if id_ not in listed:
            connection.execute(self._keys.insert_new(ledgers), {"id": id_, **row})
        elif any(getattr(listed[id_], name) != value for name, value in row.items()):
            connection.execute(update(ledgers).where(ledgers.c.id == id_), row)
        if id_ not in listed and self._others(connection):
            self._warn(_SEVERAL)
        if has_a_gap:
            self._warn(_LACKING if own else _BEGUN)

    def _mark_a_gap(self, connection: Connection, other: Row[Any], number: int) -> bool:
        if _is_within_reach(other, self._store):
            with suppress(OSError):
                Ledger(Path(other.path)).append([Line(number, GAP, [self._store, other.id])])
                connection.execute(update(ledgers).where(ledgers.c.id == other.id), {"has_a_gap": True})
                return True
        return False

    def _listed(self, connection: Connection) -> list[Row[Any]]:
        """Not those of a store that this one is a copy of, and that is still there."""

        def is_ours(row: Row[Any]) -> bool:
            has_moved = row.key_file and (row.key_file == self._keys.name or not os.path.lexists(row.key_file))
            return row.key_store in (self._identity, None) or bool(has_moved)

        return list(filter(is_ours, connection.execute(select(ledgers).order_by(ledgers.c.id))))

    def _others(self, connection: Connection) -> list[Row[Any]]:
        own = self.own.own_id(self._store)
        return [row for row in self._listed(connection) if row.id != own]

    def _has_users(self, connection: Connection) -> bool:
        return connection.scalar(select(subjects.c.id).limit(1)) is not None

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message, self.own.path)


def find_ledger(store: str, listed: Sequence[Row[Any]]) -> Ledger:
    """For a process that names none, such as an operator's, whose state folder may not be the app's."""
    default = user_state_path("memveil") / f"{store}.ledger"
    usable = [Path(row.path) for row in listed if _is_within_reach(row, store)]
    return Ledger(default if default in usable or not usable else usable[0])


def _is_within_reach(row: Row[Any], store: str) -> bool:
    return bool(row.path) and os.access(row.path, os.W_OK) and Ledger(Path(row.path)).own_id(store) == row.id


def _last_number(connection: Connection) -> int:
    """The row stays locked until the commit, so one process at a time appends."""
    number: int = connection.execute(select(keyring.c.ledger_line).with_for_update()).scalar_one()
    return number
