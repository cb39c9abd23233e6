"""One store's database: its transactions, its format and its errors. The statements are the same for every kind."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Literal, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    MetaData,
    Table,
    column,
    inspect,
    select,
    table,
)
from sqlalchemy.dialects import postgresql, sqlite

from memveil_retention._errors import StoreError
from memveil_retention._tables.schema import DATA, KEYS, REVISION

Part = Literal["keys", "data"]
Id = TypeVar("Id")

EVERYTHING = "*"
LOCK_SECONDS = 30
_BATCH = 500
_FORMATS = [str(number) for number in range(1, int(REVISION) + 1)]

_migrating = threading.Lock()  # Alembic keeps its context in globals


def batches(ids: Iterable[Id]) -> Iterator[list[Id]]:
    """Lists short enough to be the parameters of one statement."""
    ids = iter(ids)
    while batch := list(islice(ids, _BATCH)):
        yield batch


class Database(ABC):
    """`name` is for messages, and holds no password."""

    is_a_server: bool
    schema: str | None = None

    def __init__(self, name: str, part: Part, engine: Engine) -> None:
        self.name = name
        self.part = part
        self._engine = engine
        self._closed = False

    @property
    def tables(self) -> MetaData:
        return KEYS if self.part == "keys" else DATA

    def format(self) -> str | None:
        """None if there is nothing here yet. Refuses a format that this version can't read."""
        with self.read() as connection:
            if not inspect(connection).has_table(name := f"{self.part}_format", self.schema):
                return None
            found = connection.scalar(select(column("version_num")).select_from(table(name, schema=self.schema)))
        if found not in _FORMATS:
            raise StoreError(
                f"{self.name} has format {found}, from a newer version of memveil; this one reads formats up to "
                f"{REVISION}. Upgrade memveil. The store was not changed."
            )
        return str(found)

    def is_new(self) -> bool:
        return self.format() is None

    def upgrade(self) -> None:
        """Make the tables, or bring them to the present format, in one transaction. Many processes may try at once."""
        if self.format() != REVISION:
            from alembic import command, config

            settings = config.Config()
            settings.set_main_option("script_location", "memveil_retention._tables:migrations")
            with _migrating, self._creating() as connection:
                settings.attributes.update(connection=connection, version_table=f"{self.part}_format", part=self.part)
                command.upgrade(settings, REVISION)

    def columns(self) -> dict[Table, list[Column[Any]]]:
        """The tables and columns that are here. An older format lacks some."""
        with self.read() as connection:
            found = inspect(connection).get_multi_columns(self.schema)
        names = {name: {each["name"] for each in columns} for (_, name), columns in found.items()}
        present = (rows for rows in self.tables.sorted_tables if rows.name in names)
        return {rows: [each for each in rows.columns if each.name in names[rows.name]] for rows in present}

    @abstractmethod
    def identity(self) -> str:
        """The same by whichever path or address the database is reached, and different for a copy of it."""

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees the latest commit."""
        if self._closed:
            raise StoreError("This Memory is closed. Open a new one.")
        with self._reporting(), self._engine.connect() as connection:
            yield connection

    @abstractmethod
    def write(self, lock: str | None = EVERYTHING) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends.

        It excludes at least the writers that name the same lock, and those that lock everything. With None, each of
        its statements must be safe on its own.
        """

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """A connection on which every statement sees the same commit. Writers may wait for it, so keep it short."""

    def insert_new(self, rows: Table) -> Insert:
        """An insert that passes over a row whose key is there."""
        return self._insert(rows).on_conflict_do_nothing()

    def insert_or_replace(self, rows: Table, may_be_replaced: ColumnElement[bool]) -> Insert:
        insert = self._insert(rows)
        values = {each.name: insert.excluded[each.name] for each in rows.columns if not each.primary_key}
        return insert.on_conflict_do_update(index_elements=rows.primary_key, set_=values, where=may_be_replaced)

    @abstractmethod
    def check(self) -> None:
        """Raise if the database's own structure is damaged."""

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()

    @abstractmethod
    def _insert(self, rows: Table) -> sqlite.Insert | postgresql.Insert: ...

    @abstractmethod
    def _creating(self) -> AbstractContextManager[Connection]:
        """A transaction on a database that is ready for its tables."""

    @abstractmethod
    def _reporting(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into ours."""
