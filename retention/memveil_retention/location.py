"""Where a store is: in a folder, or on a server."""

import os
from pathlib import Path

from memveil_redaction import InputError
from memveil_retention.database import Database, Part
from memveil_retention.postgres import Postgres
from memveil_retention.sqlite import Sqlite

Location = str | os.PathLike[str]


def is_an_address(location: object) -> bool:
    # A Path makes one slash of two.
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    return "://" in text or text.lstrip().startswith(("postgresql:", "postgres:"))


def path_at(location: Location) -> Path:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip() or is_an_address(location):
        # It is not shown, since it may hold a password.
        raise InputError("A path is needed here, as in 'agent-memory'. A store may also be at a postgresql:// URL.")
    return Path(location).expanduser().absolute()


def database_at(location: Location, part: Part) -> Database:
    return (
        Postgres(os.fspath(location), part)
        if is_an_address(location)
        else Sqlite(path_at(location) / f"{part}.db", part)
    )


def key_store_of(location: Location, keystore: Location | None) -> Database:
    default = location if is_an_address(location) else path_at(location) / "keys"
    return database_at(default if keystore is None else keystore, "keys")
