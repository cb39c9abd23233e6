"""A database in one file. It has one writer at a time, so every lock is the same lock."""

import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, cast

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, QueuePool, Table, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from memveil_redaction._runtime.forking import around_forks
from memveil_retention._errors import StoreError, Unavailable
from memveil_retention._folders import make_folder, sync_folder
from memveil_retention._tables.database import EVERYTHING, LOCK_SECONDS, Database, Part
from memveil_retention._tables.slots import serve_slots

_SECONDS_BEFORE_A_FORK = 5


class Sqlite(Database):
    is_a_server = False

    def __init__(self, path: Path, part: Part, engine: Engine | None = None) -> None:
        url = URL.create("sqlite", database=str(path))
        super().__init__(str(path), part, engine or _engine(url, max_overflow=-1))
        self.path = path
        self._new_locks()
        event.listen(self._engine, "connect", _configure_keys if part == "keys" else _configure)
        if not engine:
            around_forks(self, before=Sqlite._let_go, in_child=Sqlite._new_locks)

    def untouched(self) -> "Sqlite":
        """The same file, for reading without any change to its folder. Nobody may write to it meanwhile."""
        log, journal = (Path(f"{self.path}-{ending}") for ending in ("wal", "journal"))
        if journal.exists() and journal.stat().st_size:  # a transaction that was cut short must be undone first
            return Sqlite(self.path, self.part)
        shared = "1" if Path(f"{self.path}-shm").exists() else "0"
        how = {"mode": "ro", "readonly_shm": shared} if log.exists() else {"immutable": "1"}
        url = URL.create("sqlite", database=self.path.as_uri(), query={**how, "uri": "true"})
        return Sqlite(self.path, self.part, _engine(url))

    def format(self) -> str | None:
        with self._reporting():
            return super().format() if self.path.exists() else None

    def identity(self) -> str:
        with self._reporting():
            return str(self.path.stat().st_ino)

    @contextmanager
    def write(self, lock: str | None = EVERYTHING) -> Iterator[Connection]:
        with self._writing, self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN")
            yield connection

    def check(self) -> None:
        with self.read() as connection:
            if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                raise self._damaged()

    def copy_to(self, target: "Sqlite") -> None:
        """Put a consistent copy in the place of all that the target holds, page by page."""
        target._make_file()
        with self.read() as reading, target.read() as writing:
            _driver(reading).backup(_driver(writing))

    def move_to(self, target: "Sqlite") -> None:
        for each in (self, target):
            each._engine.dispose()  # which folds its log into the file
        with self._reporting():
            self.path.replace(target.path)
            sync_folder(target.path.parent)

    def remove(self) -> None:
        self._engine.dispose()
        with self._reporting():
            for ending in ("-wal", "-shm", "-journal", ""):
                Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def _make_file(self) -> None:
        with self._reporting():
            make_folder(self.path.parent)
            if not self.path.exists():  # closing the file would drop this process's locks on it
                self.path.touch(mode=0o600)
                sync_folder(self.path.parent)

    @contextmanager
    def _creating(self) -> Iterator[Connection]:
        with self._reporting():
            self._make_file()
            # Changing the journal mode does not wait for other processes by itself.
            with FileLock(self.path.with_name("create.lock"), mode=0o600):
                if self.part == "data":
                    with self.read() as connection:
                        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                with self.write() as connection:
                    yield connection

    def _insert(self, rows: Table) -> sqlite.Insert:
        return sqlite.insert(rows)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
                raise self._damaged() from None
            raise Unavailable(
                f"{self.path} can't be used ({cause}). Check that its folder can be written, that the disk has "
                "room, and that the file is a memveil store; then try again."
            ) from None

    def _damaged(self) -> StoreError:
        return Unavailable(f"{self.path} is damaged. Keep a copy of it, and run `memveil restore-backup`.")

    def _new_locks(self) -> None:
        self._writing = threading.RLock()  # SQLite makes a waiting writer poll; our own threads can queue

    def _let_go(self) -> None:
        """A child that inherits an open connection believes that it holds the parent's file locks."""
        deadline = time.monotonic() + _SECONDS_BEFORE_A_FORK
        while cast(QueuePool, self._engine.pool).checkedout() and time.monotonic() < deadline:
            time.sleep(0.001)
        self._engine.dispose()


class Scratch(Sqlite):
    """A database whose file has no name, so that nothing of it outlasts the process, even one that is killed."""

    def __init__(self, part: Part) -> None:
        def connect() -> sqlite3.Connection:
            return sqlite3.connect("", isolation_level=None, check_same_thread=False)

        engine = _engine(URL.create("sqlite"), creator=connect, poolclass=QueuePool, pool_size=1, max_overflow=0)
        super().__init__(Path(tempfile.gettempdir()), part, engine)
        self.name = f"The working copy in {self.path}"

    def _make_file(self) -> None:
        """SQLite makes it."""

    def _creating(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        return self.write()


def _engine(url: URL, **options: Any) -> Engine:
    driver = {"timeout": LOCK_SECONDS, "isolation_level": None}
    return create_engine(url, connect_args=driver, hide_parameters=True, **options)


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete=ON")  # builds of SQLite differ in whether they overwrite what is deleted
    connection.execute("PRAGMA synchronous=FULL")


def _configure_keys(connection: sqlite3.Connection, _: object) -> None:
    _configure(connection, _)
    connection.execute("PRAGMA journal_mode=TRUNCATE")  # a write-ahead log would keep deleted keys
    connection.execute("PRAGMA temp_store=MEMORY")  # and so would a statement's own journal
    serve_slots(connection)
