"""A database on a PostgreSQL server, in a schema of its own. Writers for different users do not wait for each other.

Nothing is set or prepared for a session, since a pooler may lend the same one to the app between two transactions.
"""

import selectors
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, LargeBinary, Table, create_engine, event, exc
from sqlalchemy.dialects import postgresql

from memveil_redaction import InputError
from memveil_redaction._runtime.forking import around_forks
from memveil_retention._errors import StoreError, Unavailable
from memveil_retention._tables.address import name_of, parse
from memveil_retention._tables.database import EVERYTHING, LOCK_SECONDS, Database, Part

_LOCKS = {"keys": 0x6D760100, "data": 0x6D760200}  # the classes of our advisory locks
# Each is set for one transaction, and only where the server, the role and the URL leave it at the first value.
_SAFEGUARDS = {
    "statement_timeout": ("0", "60s"),
    "lock_timeout": ("0", f"{LOCK_SECONDS}s"),
    "idle_in_transaction_session_timeout": ("0", "120s"),  # so that a frozen process does not hold a lock for ever
    "synchronous_commit": ("off", "on"),  # or a crash could undo a deletion after its receipt
}
_SAFEGUARD = "SELECT " + ", ".join(
    f"CASE current_setting('{name}') WHEN '{unsafe}' THEN set_config('{name}', '{safe}', true) END"
    for name, (unsafe, safe) in _SAFEGUARDS.items()
)
_IDENTITY = "SELECT oid FROM pg_database WHERE datname = current_database()"
_MOST_CONNECTIONS = 10


class Postgres(Database):
    is_a_server = True

    def __init__(self, address: str, part: Part) -> None:
        url, self.schema = parse(address), f"memveil_{part}"
        try:
            engine = create_engine(
                url,
                isolation_level="AUTOCOMMIT",  # a lone statement then takes one round trip
                connect_args={"prepare_threshold": None},
                execution_options={"schema_translate_map": {None: self.schema}},
                hide_parameters=True,
                pool_size=_MOST_CONNECTIONS,
                max_overflow=0,
                pool_timeout=LOCK_SECONDS,
                pool_use_lifo=True,
                use_native_hstore=False,
            )
        except ImportError:
            raise StoreError("PostgreSQL needs its driver. Install memveil with the extra [postgres].") from None
        except (exc.ArgumentError, ValueError, TypeError):
            engine = None  # raised below, so that no error that quotes the address is chained
        if not engine:
            raise InputError("An option after the ? in the store's address is not valid. Check its host and port.")
        super().__init__(name_of(url), part, engine)
        event.listen(engine, "checkout", _replace_if_dead)
        around_forks(self, in_child=lambda database: database._engine.dispose(close=False))

    def identity(self) -> str:
        with self.read() as connection:
            return str(connection.exec_driver_sql(_IDENTITY).scalar())

    @contextmanager
    def write(self, lock: str | None = EVERYTHING) -> Iterator[Connection]:
        ours = _LOCKS[self.part]
        locks = f"pg_advisory_xact_lock{'' if lock == EVERYTHING else '_shared'}({ours}, 0)"
        if lock not in (None, EVERYTHING):
            locks += f", pg_advisory_xact_lock({ours + 1}, {zlib.crc32(str(lock).encode()) >> 1})"
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SAFEGUARD}; SELECT {locks}")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SAFEGUARD}")
            yield connection

    def check(self) -> None:
        """The server's pages are its administrator's to check, with checksums and `pg_amcheck`."""

    @contextmanager
    def _creating(self) -> Iterator[Connection]:
        with self.write() as connection:
            # An administrator may have made the schema for a role that can't.
            if not connection.exec_driver_sql(f"SELECT to_regnamespace('{self.schema}')").scalar():
                connection.exec_driver_sql(f"CREATE SCHEMA {self.schema}")
            connection.exec_driver_sql(f"SET LOCAL search_path = {self.schema}")  # for the migrations' own SQL
            yield connection
            for rows in self.tables.sorted_tables:  # or the planner's samples would keep copies of deleted keys
                for name in (each.name for each in rows.columns if isinstance(each.type, LargeBinary)):
                    connection.exec_driver_sql(f'ALTER TABLE {rows.name} ALTER "{name}" SET STATISTICS 0')

    def _insert(self, rows: Table) -> postgresql.Insert:
        return postgresql.insert(rows)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(error.orig) if isinstance(error, exc.DBAPIError) else "no connection came free"
            raise Unavailable(
                f"The {'key' if self.part == 'keys' else 'data'} store at {self.name} can't be used "
                f"({cause.strip().partition(chr(10))[0]}). Check the server and the address, and try again."
            ) from None


def _replace_if_dead(connection: Any, *_: object) -> None:
    """An idle connection has something to read only when the server has hung up. Asking costs no round trip."""
    if not connection.closed:
        with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            if not selector.select(0):
                return
    raise exc.DisconnectionError
