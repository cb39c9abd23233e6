"""Where a store is: in a folder, or on a server."""

import os
import re
from contextlib import suppress
from pathlib import Path

from memveil_redaction import InputError
from memveil_retention._tables.database import Database, Part
from memveil_retention._tables.postgres import Postgres
from memveil_retention._tables.sqlite import Sqlite

Location = str | os.PathLike[str]

# Also the forms that are refused, libpq's "host=… password=…" and "user:password@host", so that no error shows them.
_ADDRESS = re.compile(
    r"://|^\s*postgres(?:ql)?:|(?:^|[\s;?&])(?:host|hostaddr|dbname|password|pwd)\s*=|^[^/\\:]{2,}:.*@", re.IGNORECASE
)


def is_an_address(location: object) -> bool:
    # A Path makes one slash of two.
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    return bool(_ADDRESS.search(text))


def path_at(location: Location) -> Path:
    if is_an_address(location):  # it is not shown, since it may hold a password
        raise InputError("A path on this machine is needed here, and not the address of a server.")
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
        raise InputError("A path is needed here, as in 'agent-memory'. A store may also be at a postgresql:// URL.")
    with suppress(ValueError, RuntimeError):  # a character that no file name holds, or an unknown ~user
        if b"\0" not in os.fsencode(location):
            return Path(location).expanduser().absolute()
    raise InputError("No file can have this path. Check it for stray characters.")


def database_at(location: Location, part: Part) -> Database:
    return (
        Postgres(os.fspath(location), part)
        if is_an_address(location)
        else Sqlite(path_at(location) / f"{part}.db", part)
    )


def key_store_of(location: Location, keystore: Location | None) -> Database:
    default = location if is_an_address(location) else path_at(location) / "keys"
    return database_at(default if keystore is None else keystore, "keys")


def databases_at(location: Location, keystore: Location | None) -> tuple[Database, Database]:
    """The key store and the data store."""
    return key_store_of(location, keystore), database_at(location, "data")
