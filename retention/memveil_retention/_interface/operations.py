"""Work on a whole store: sweeps, rotation, backups and surveys. Importing this loads SQLAlchemy."""

from memveil_retention._operations.backup import back_up, migrate, restore
from memveil_retention._operations.rotation import rotate
from memveil_retention._operations.survey import AGES, AHEAD, survey
from memveil_retention._operations.sweep import sweep
from memveil_retention._tables.location import database_at, is_an_address, key_store_of
from memveil_retention._tables.noted import note_settings, read_mark, read_settings, set_mark
from memveil_retention._tables.postgres import Postgres
from memveil_retention._tables.schema import REVISION

__all__ = [
    "AGES",
    "AHEAD",
    "REVISION",
    "Postgres",
    "back_up",
    "database_at",
    "is_an_address",
    "key_store_of",
    "migrate",
    "note_settings",
    "read_mark",
    "read_settings",
    "restore",
    "rotate",
    "set_mark",
    "survey",
    "sweep",
]
