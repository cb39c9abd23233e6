"""Backs up a live store, and restores one so that what was deleted since stays deleted."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select, update

from memveil_retention.consent import REFUSAL
from memveil_retention.errors import StoreError
from memveil_retention.key_store import SubjectRows
from memveil_retention.ledger import GAP, Ledger, Line
from memveil_retention.master_key import GivenKey
from memveil_retention.schema import keyring, subjects
from memveil_retention.store import DATA_FILE, KEYS_FILE, Location, Store, default_ledger, folder_at


def back_up(store: Store, data: Location, keys: Location) -> None:
    """The keys first: a record's ciphertext is written before its key, so each key in the copy has its data."""
    targets = [(store.keys, folder_at(keys) / KEYS_FILE), (store.blobs, folder_at(data) / DATA_FILE)]
    if targets[0][1].parent == targets[1][1].parent:
        raise StoreError("Back up the keys and the data to separate folders: together they revive what is deleted.")
    _must_be_new([target for _, target in targets])
    for database, target in targets:
        database.copy_to(target)
    store.audit.log("backup")


def restore(
    location: Location,
    data: Location,
    keys: Location,
    *,
    key: GivenKey,
    keystore: Location | None,
    ledger: Location | None,
    force: bool,
) -> None:
    """The ledger is replayed on a private copy, so the store never stands in its place with deleted records in it."""
    folder = folder_at(location)
    key_folder = folder / "keys" if keystore is None else folder_at(keystore)
    _must_be_new([folder / DATA_FILE, key_folder / KEYS_FILE])
    try:
        for each in (folder, key_folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder) as new_data,
            tempfile.TemporaryDirectory(dir=key_folder) as new_keys,
        ):
            shutil.copy(folder_at(data) / DATA_FILE, new_data)
            shutil.copy(folder_at(keys) / KEYS_FILE, new_keys)
            with closing(Store(new_data, key=key, keystore=new_keys, ledger=Path(new_data, "ledger"))) as store:
                _replay(
                    store, Ledger(default_ledger(store.keyring.store) if ledger is None else Path(ledger)), force=force
                )
            Path(new_keys, KEYS_FILE).rename(key_folder / KEYS_FILE)
            Path(new_data, DATA_FILE).rename(folder / DATA_FILE)
    except OSError as error:
        raise StoreError(
            f"{error.filename} can't be used ({error.strerror}). Check the folders, and try again."
        ) from None


def _must_be_new(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.exists():
            raise StoreError(f"{path} exists, and is never overwritten. Choose an empty folder.")


def _replay(store: Store, ledger: Ledger, *, force: bool) -> None:
    # Opening the copy may have finished deletions of its own, so its first ledger line says where it stood.
    stood = next(store.ledger.lines()).number
    lines = list(ledger.lines()) if ledger.path.exists() else []
    last = max((line.number for line in lines), default=-1)
    noted = {line.number for line in lines if line.kind != GAP}
    is_ours = any(line.ids == [store.keyring.store] for line in lines if line.kind == GAP)
    if not force and (not is_ours or last < stood or not noted.issuperset(range(stood + 1, last + 1))):
        raise StoreError(
            f"The ledger {ledger.path} is missing, is another store's, or lacks some deletions since this backup. "
            "Pass the right ledger=, or force=True to restore anyway and revive what was deleted."
        )
    with store.keys.write() as connection:
        _delete_again(store, connection, [line for line in lines if line.number > stood])
        store.audit.append(connection, "restore forced" if force else "restore")
    store.clearing.run()
    with store.keys.write() as connection:
        connection.execute(update(keyring), {"ledger_line": max(last, stood)})


def _delete_again(store: Store, connection: Connection, lines: Sequence[Line]) -> None:
    deleted: defaultdict[str, set[str]] = defaultdict(set)
    for line in lines:
        if line.kind == REFUSAL:
            store.consent.record(connection, line.ids[0], given=False)
        elif line.kind != GAP:
            deleted[line.ids[0]].update(line.ids[1:])
    for id_ in deleted.keys() & set(connection.scalars(select(subjects.c.id))):
        if subject := store.keyring.get(connection, id_):
            rows, ids = SubjectRows(connection, subject), deleted[id_]
            if subject.id in ids:
                rows.erase()
                store.consent.after_erasure(connection, subject.digest, stop=False)
                continue
            doomed = [sealed.header for sealed in rows.changed_since(0) if sealed.header.blob in ids]
            rows.destroy(doomed)
            rows.destroy_threads([row.mark for row in rows.threads() if row.id in ids])
            rows.forget({header.mark for header in doomed if header.mark})
            rows.advance(subject.counters, deleted=True)
