"""Backs up a live store, restores one so that what was deleted since stays deleted, and moves one.

A copy's data is put in place first, marked as unfinished, and its keys last. So one that is cut short opens nothing,
and can be run again.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import update

from memveil_retention._errors import StoreError
from memveil_retention._keys.master_key import GivenKey
from memveil_retention._operations.replay import replay
from memveil_retention._store import Store
from memveil_retention._tables.copying import (
    Progress,
    WorkingCopy,
    copy,
    copy_to_a_draft,
    empty,
    is_empty,
    must_be_free,
)
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.database import Database
from memveil_retention._tables.location import Location, databases_at, path_at
from memveil_retention._tables.schema import ledgers
from memveil_retention._tables.sqlite import Scratch, Sqlite

_Pair = tuple[Database, Database]  # the keys and the data


def back_up(store: Store, data: Location, keys: Location) -> None:
    if path_at(data) == path_at(keys):
        raise StoreError("Back up the keys and the data to separate folders: together they revive what is deleted.")
    store.keep_the_ledger_up()
    with ExitStack() as stack:
        (key_target, data_target), (key_draft, data_draft) = (
            [stack.enter_context(closing(each)) for each in _files(path_at(keys), path_at(data), ending)]
            for ending in ("db", "draft")
        )
        must_be_free(key_target)
        must_be_free(data_target)
        # The keys are read first: a record's ciphertext is written before its key, so each key then has its data.
        for source, draft in ((store.keys, key_draft), (store.blobs, data_draft)):
            draft.remove()
            stack.callback(draft.remove)
            copy_to_a_draft(source, draft)
        DataStore(data_draft).mark(is_unfinished=True)
        data_draft.move_to(data_target)
        key_draft.move_to(key_target)
        DataStore(data_target).mark(is_unfinished=False)
    store.audit.log("backup")
    if store.ledgers:
        store.ledgers.after_a_backup()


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
    """The ledger is replayed on a working copy, so the store never stands in its place with deleted records in it."""
    with (
        _free_place(location, keystore) as targets,
        _closing(databases_at(data, keys)) as sources,
        _working_copy(sources, key) as store,
    ):
        replay(store, None if ledger is None else path_at(ledger), force=force)
        _put_in_place(store, targets)


def migrate(
    source: Location,
    source_keys: Location | None,
    location: Location,
    keystore: Location | None,
    *,
    key: GivenKey,
    progress: Progress,
) -> dict[str, int]:
    files = _files(path_at(source_keys or path_at(source) / "keys"), path_at(source), "db")
    if not all(each.path.exists() for each in files):
        raise StoreError(f"There is no memveil store in {path_at(source)}. Check the folder, and its key store's.")

    def stamps() -> list[tuple[int, int]]:
        paths = (Path(f"{each.path}{ending}") for each in files for ending in ("", "-wal", "-journal"))
        return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]

    with _free_place(location, keystore) as targets, _closing((files[0].untouched(), files[1].untouched())) as sources:
        sources[0].format()  # which undoes a transaction that was cut short
        before = stamps()
        with _working_copy(sources, key) as store:
            if not store.verify().sound:
                raise StoreError("The source does not verify, so nothing was moved. Run `memveil verify` on it.")
            with store.keys.write() as connection:  # the folder's ledger is to serve the new store
                connection.execute(update(ledgers), {"key_store": None})
            counts = _put_in_place(store, targets, progress)
        if stamps() != before:
            for target in targets:
                empty(target)
            raise StoreError(
                "The source was written to meanwhile, so the move was undone. Stop the app, and try again."
            )
    return counts


def _put_in_place(store: Store, targets: _Pair, progress: Progress = lambda _: None) -> dict[str, int]:
    keys, data = targets
    store.data.mark(is_unfinished=True)
    counts = copy(store.blobs, data, progress)
    try:
        counts |= copy(store.keys, keys, progress)
    except BaseException:
        with suppress(StoreError):
            if is_empty(keys):
                empty(data)
        raise
    DataStore(data).mark(is_unfinished=False)
    return counts


def _files(keys: Path, data: Path, ending: str) -> tuple[Sqlite, Sqlite]:
    return Sqlite(keys / f"keys.{ending}", "keys"), Sqlite(data / f"data.{ending}", "data")


@contextmanager
def _closing(pair: _Pair) -> Iterator[_Pair]:
    with closing(pair[0]), closing(pair[1]):
        yield pair


@contextmanager
def _free_place(location: Location, keystore: Location | None) -> Iterator[_Pair]:
    with _closing(databases_at(location, keystore)) as targets:
        for target in targets:
            must_be_free(target)
        yield targets


@contextmanager
def _working_copy(sources: _Pair, key: GivenKey) -> Iterator[Store]:
    with closing(Scratch("keys")) as keys, closing(Scratch("data")) as data:
        for source, draft in zip(sources, (keys, data), strict=True):
            copy_to_a_draft(source, draft)
        with closing(Store(WorkingCopy(keys, data), key=key)) as store:
            yield store
