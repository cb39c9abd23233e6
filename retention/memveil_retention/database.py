"""One SQLite file: its settings, its transactions, its format and its errors."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal, cast

from sqlalchemy import URL, Connection, Insert, Table, column, create_engine, event, inspect, select, table
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from memveil_retention.errors import StoreError
from memveil_retention.schema import REVISION

_LOCK_SECONDS = 30
_BATCH = 500
_migrating = threading.Lock()  # Alembic keeps its context in globals


def batches(ids: Iterable[str]) -> Iterator[list[str]]:
    """Lists short enough to be the parameters of one statement."""
    ids = iter(ids)
    while batch := list(islice(ids, _BATCH)):
        yield batch


class Database:
    def __init__(self, path: Path, part: Literal["keys", "data"]) -> None:
        self.path = path
        self._part = part
        self._version_table = f"{part}_format"
        self._closed = False
        self._writing = threading.RLock()  # SQLite makes a waiting writer poll; our own threads can queue
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _LOCK_SECONDS, "isolation_level": None},
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", self._configure)

    def _configure(self, connection: sqlite3.Connection, _: object) -> None:
        # Builds of SQLite differ in whether they overwrite what is deleted.
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("PRAGMA synchronous=FULL")
        if self._part == "keys":  # a write-ahead log would keep deleted keys
            connection.execute("PRAGMA journal_mode=TRUNCATE")

    def is_new(self) -> bool:
        """Whether there is nothing here yet. Refuses a format that this version can't read."""
        with self._reporting():
            if not self.path.exists():
                return True
        with self.read() as connection:
            return self._revision(connection) is None

    def create(self) -> None:
        """Make the file and its tables, unless they are there."""
        if not self.is_new():
            return
        from alembic import command, config
        from filelock import FileLock

        with self._reporting():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Changing the journal mode does not wait for other processes by itself.
            with _migrating, FileLock(self.path.with_name("create.lock"), mode=0o600):
                self.path.touch(mode=0o600)
                if self._part == "data":
                    with self.read() as connection:
                        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                settings = config.Config()
                settings.set_main_option("script_location", "memveil_retention:migrations")
                with self.write() as connection:
                    settings.attributes.update(
                        connection=connection, version_table=self._version_table, part=self._part
                    )
                    command.upgrade(settings, REVISION)

    def _revision(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table(self._version_table):
            return None
        revision: str | None = connection.scalar(select(column("version_num")).select_from(table(self._version_table)))
        if revision != REVISION:
            raise StoreError(
                f"{self.path} has format {revision}, from a newer version of memveil; this one reads format "
                f"{REVISION}. Upgrade memveil. The store was not changed."
            )
        return revision

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees the latest commit."""
        if self._closed:
            raise StoreError("This Memory is closed. Open a new one.")
        with self._reporting(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that excludes every other writer, and is on disk when the block ends."""
        with self._writing, self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which every statement sees the same commit. Writers wait for it, so keep it short."""
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN")
            yield connection

    def insert_new(self, rows: Table) -> Insert:
        """An insert that passes over a row whose key is there."""
        return sqlite.insert(rows).on_conflict_do_nothing()

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy, whole or not at all."""
        draft = path.with_suffix(".draft")
        with self.read() as connection:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as target:
                cast(sqlite3.Connection, connection.connection.driver_connection).backup(target)
            draft.rename(path)

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StoreError(
                f"{self.path} can't be used ({cause}). Check that its folder can be written, that the disk has "
                "room, and that the file is a memveil store; then try again."
            ) from None
