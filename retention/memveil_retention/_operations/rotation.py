"""Replaces the master key and every user's key in one transaction. The data store is not touched."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection, bindparam, select, update

from memveil_retention._errors import MasterKeyError
from memveil_retention._keys.cipher import Key, Unreadable, binding
from memveil_retention._keys.master_key import GivenKey, KeySource
from memveil_retention._model.subject import Subject
from memveil_retention._tables.schema import external_erasures, headers, keyring, subjects, threads

if TYPE_CHECKING:
    from memveil_retention._store import Store


def rotate(store: Store, given: GivenKey) -> None:
    """Only live keys are wrapped anew, so the new master key opens nothing in an older copy of the key store."""
    ring = store.keyring
    if given is None and not ring.source.uses_files:
        raise MasterKeyError("This store's key is given by the app, so pass the new one: rotate_key(new_key).")
    source = ring.source if given is None else KeySource(given)
    with store.keys.write() as connection:
        old, path = ring.current_master(connection), None
        if given is None:
            (new, path), wrapped = source.next_file(ring.store), b""
        else:
            _refuse_the_same(source, old, ring.store, connection.execute(select(keyring.c.master_key)).scalar_one())
            new, wrapped = source.fresh()
        for id_ in connection.scalars(select(subjects.c.id)).all():
            if subject := ring.get(connection, id_):
                _rotate_subject(store, connection, subject, new)
        for row in connection.execute(select(external_erasures)).all():
            user = new.seal(old.open(row.user, binding(ring.store, row.id)), binding(ring.store, row.id))
            connection.execute(update(external_erasures).where(external_erasures.c.id == row.id), {"user": user})
        ring.rewrap(connection, new, wrapped)
        store.audit.append(connection, "rotate")
    ring.source.retire_files(ring.store, keep=path)
    ring.source, ring.master = source, new


def _refuse_the_same(source: KeySource, old: Key, store: str, wrapped: bytes) -> None:
    same = False
    with suppress(MasterKeyError):  # a service that can't unwrap the old key is a new one
        same = any(key.digest() == old.digest() for key in source.candidates(store, wrapped))
    if same:
        raise MasterKeyError("That key opens the store already, so it would open its old copies too. Choose a new one.")


def _rotate_subject(store: Store, connection: Connection, old: Subject, master: Key) -> None:
    new = replace(old, user_key=Key())
    counters = {"counters": new.seal_counters(old.counters), "version": old.version + 1}
    connection.execute(update(subjects).where(subjects.c.id == old.id), store.keyring.keys_of(new, master) | counters)
    for table, column in ((headers, "record_key"), (threads, "thread_key")):
        rewrapped = []
        for row in connection.execute(select(table).where(table.c.subject == old.id)).all():
            place = old.place(row.id, row.layer if table is headers else "thread")
            with suppress(Unreadable):  # an altered key stays unreadable, and holds up no one else
                key = old.user_key.unwrap(getattr(row, column), place)
                rewrapped.append({"its_id": row.id, column: new.user_key.wrap(key, place)})
        if rewrapped:
            connection.execute(
                update(table).where(table.c.subject == old.id, table.c.id == bindparam("its_id")), rewrapped
            )
