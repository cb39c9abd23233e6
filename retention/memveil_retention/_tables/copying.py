"""Copies one database into another, of any kind, and reads the copy back."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Row, Table, delete, insert, select, tuple_

from memveil_retention._errors import StoreError
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.database import Database
from memveil_retention._tables.sqlite import Sqlite

_PAGE = 1000

Progress = Callable[[int], object]


class WorkingCopy(NamedTuple):
    keys: Database
    data: Database


def is_empty(database: Database) -> bool:
    if database.is_new():
        return True
    tables = database.columns()
    with database.read() as connection:
        return not any(connection.execute(select(columns[0]).limit(1)).first() for columns in tables.values())


def must_be_free(database: Database) -> None:
    if not is_empty(database) and not DataStore(database).is_unfinished():
        raise StoreError(f"{database.name} holds a store, which is never overwritten. Choose an empty place.")


def empty(database: Database) -> None:
    with database.write() as connection:
        _delete_rows(connection, database)


def copy(source: Database, target: Database, progress: Progress = lambda _: None) -> dict[str, int]:
    """Row by row, whole or not at all, as of one moment. Returns the rows of each table."""
    must_be_free(target)
    target.upgrade()
    counts, tables = {}, source.columns()  # a format only adds, so an older one's rows fit
    with source.snapshot() as reading, target.write() as writing:
        _delete_rows(writing, target)
        for rows, columns in tables.items():
            counts[rows.name] = checksum = 0
            for page in _pages(reading, rows, columns):
                writing.execute(insert(rows), [row._asdict() for row in page])
                counts[rows.name] += len(page)
                checksum += _checksum(page)
                progress(len(page))
            for page in _pages(writing, rows, columns):
                checksum -= _checksum(page)
                reading.exec_driver_sql("SELECT 1")  # a transaction that idles for long is cut off
            if checksum:
                raise StoreError(f"The copy of {rows.name} in {target.name} differs from its source, and was undone.")
    return counts


def copy_to_a_draft(source: Database, draft: Sqlite) -> None:
    """For a file that is of no use until the copy has returned."""
    if source.is_new():
        raise StoreError(f"There is no memveil {source.part} store at {source.name}. Check the location.")
    if isinstance(source, Sqlite):  # which holds up writers for much less time
        source.copy_to(draft)
    else:
        copy(source, draft)


def _delete_rows(connection: Connection, database: Database) -> None:
    for rows in database.tables.sorted_tables:
        connection.execute(delete(rows))


def _pages(connection: Connection, rows: Table, columns: Sequence[Column[Any]]) -> Iterator[Sequence[Row[Any]]]:
    key = list(rows.primary_key)
    wanted = first = select(*columns).order_by(*key).limit(_PAGE)
    while page := connection.execute(wanted).all():
        yield page
        wanted = first.where(tuple_(*key) > tuple_(*(page[-1]._mapping[each] for each in key)))


def _checksum(page: Sequence[Row[Any]]) -> int:
    """The same in any order, since two databases may sort text differently."""
    return sum(int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest()) for row in page)
