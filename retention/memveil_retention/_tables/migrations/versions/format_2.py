"""Format 2. It only adds: SQLite would leave copies of keys behind if a table were rebuilt."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, String, Text

revision = "2"
down_revision = "1"

_ID = String(32)


def upgrade(part: str) -> None:
    {"keys": _key_store, "data": _data_store}[part]()


def _key_store() -> None:
    op.add_column("headers", Column("traits", LargeBinary))
    op.add_column("headers", Column("updated_by", Text))
    op.add_column("headers", Column("replaced_by", _ID))
    op.add_column("threads", Column("first_subject", _ID))
    for name in ("path", "key_store", "key_file"):
        op.add_column("ledgers", Column(name, Text))
    op.add_column("ledgers", Column("has_a_gap", Boolean))
    op.create_table(
        "key_owners",
        Column("digest", _ID, primary_key=True),
        Column("name", LargeBinary, nullable=False),
        Column("is_mixed", Boolean, nullable=False),
    )
    op.create_table("app_copies", Column("name", Text, primary_key=True))
    op.create_table("marks", Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
    op.add_column("keyring", Column("audit_floor", Text))
    op.create_table(
        "audit_tail",
        Column("id", _ID, primary_key=True),
        Column("at", BigInteger, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("event", "alias", "counts", "link")),
    )


def _data_store() -> None:
    op.create_table("unfinished", Column("copy", Boolean, primary_key=True))
    op.create_table(
        "indexes",
        Column("subject", _ID, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("segment", BigInteger, primary_key=True, autoincrement=False),
        Column("sealed", LargeBinary, nullable=False),
    )
