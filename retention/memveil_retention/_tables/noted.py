"""The settings that an app last opened a store with, so that a tool applies the app's policies and not its own.

Marks are what memveil notes for itself, such as how far a long job has come.
"""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, insert, select, true

from memveil_retention._tables.database import Database
from memveil_retention._tables.schema import marks, settings


def read_settings(keys: Database) -> dict[str, Any]:
    with keys.read() as connection:
        return {row.name: json.loads(row.value) for row in connection.execute(select(settings))}


def note_settings(keys: Database, chosen: Mapping[str, Any]) -> None:
    """They are kept in clear, so they must hold no content and no secret."""
    if read_settings(keys) == json.loads(json.dumps(chosen)):
        return
    with keys.write() as connection:
        connection.execute(delete(settings))
        connection.execute(insert(settings), [{"name": name, "value": json.dumps(v)} for name, v in chosen.items()])


def read_mark(keys: Database, name: str) -> Any:
    with keys.read() as connection:
        return json.loads(connection.scalar(select(marks.c.value).where(marks.c.name == name)) or "null")


def set_mark(keys: Database, name: str, value: Any) -> None:
    """It is kept in clear too."""
    with keys.write(None) as connection:
        connection.execute(keys.insert_or_replace(marks, true()), {"name": name, "value": json.dumps(value)})
