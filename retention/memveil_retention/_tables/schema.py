"""The tables of both stores. docs/format.md explains them, and `migrations` makes them."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, String, Table, Text

from memveil_retention._tables.slots import WRAPPED_KEY

REVISION = "2"

EMBEDDED, FOREIGN = "thread", "foreign-thread"  # whether its checkpoints are in the data store or the app's saver

_ID = String(32)

KEYS = MetaData()

keyring = Table(
    "keyring",
    KEYS,
    Column("store", _ID, primary_key=True),
    Column("master_key", LargeBinary, nullable=False),  # wrapped by a key service; else empty
    Column("lookup_key", LargeBinary, nullable=False),
    Column("audit_key", LargeBinary, nullable=False),
    Column("signing_key", LargeBinary, nullable=False),
    Column("receipt_key", LargeBinary, nullable=False),
    Column("audit_head", Text, nullable=False),
    Column("ledger_line", BigInteger, nullable=False),
    Column("audit_floor", Text),  # the last event that has expired
)
subjects = Table(
    "subjects",
    KEYS,
    Column("id", _ID, primary_key=True),
    Column("digest", _ID, nullable=False),
    Column("user_key", WRAPPED_KEY, nullable=False),
    Column("digest_key", LargeBinary, nullable=False),
    Column("counters", LargeBinary, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("deletions", BigInteger, nullable=False),
    Column("on_hold", Boolean, nullable=False),
    Column("limits", Text, nullable=False),
    Column("in_a_team", Boolean, nullable=False),  # so that others' turns need not look
    Column("pending", BigInteger),  # when the last turn came, if it awaits consolidation
    Index("subjects_by_digest", "digest", unique=True),
    Index("subjects_by_pending", "pending"),
)
headers = Table(
    "headers",
    KEYS,
    Column("subject", _ID, primary_key=True),
    Column("id", _ID, primary_key=True),
    Column("record_key", WRAPPED_KEY, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("layer", String(16), nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("blob", _ID, nullable=False),
    Column("thread", _ID),
    Column("mark", _ID),
    Column("sources", Text, nullable=False),
    Column("uses", Text, nullable=False),
    Column("restates", _ID),
    Column("agrees", _ID),
    Column("status", String(16)),
    Column("used", Integer, nullable=False),
    Column("ttl", BigInteger),
    Column("renewed", BigInteger),
    Column("hidden", BigInteger),
    Column("traits", LargeBinary),
    Column("updated_by", Text),
    Column("replaced_by", _ID),
    Index("headers_by_version", "subject", "version"),
)
forgotten = Table(
    "forgotten",
    KEYS,
    Column("subject", _ID, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("mark", _ID, primary_key=True),
)
purges = Table(
    "purges",
    KEYS,
    Column("subject", _ID, primary_key=True),
    Column("id", _ID, primary_key=True),
    Column("kind", String(16), nullable=False),
)
threads = Table(
    "threads",
    KEYS,
    Column("id", _ID, primary_key=True),
    Column("digest", _ID, nullable=False),
    Column("subject", _ID, nullable=False),
    Column("mark", _ID, nullable=False),
    Column("thread_key", WRAPPED_KEY, nullable=False),
    Column("name", LargeBinary, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("used", BigInteger, nullable=False),
    Column("hidden", BigInteger),
    Column("first_subject", _ID),  # if it has passed to another since; its sealed bytes stay bound to the first
    Index("threads_by_digest", "digest", unique=True),
    Index("threads_by_subject", "subject"),
)
consents = Table("consents", KEYS, Column("digest", _ID, primary_key=True), Column("given", Boolean, nullable=False))
settings = Table("settings", KEYS, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
marks = Table("marks", KEYS, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
receipts = Table("receipts", KEYS, Column("id", _ID, primary_key=True), Column("sealed", LargeBinary, nullable=False))
members = Table(
    "members",
    KEYS,
    Column("subject", _ID, primary_key=True),
    Column("team", _ID, primary_key=True),
    Column("alias", _ID, nullable=False),  # what the team's log calls them
    Column("role", String(16)),  # none once they have been removed
    Column("names", LargeBinary, nullable=False),  # theirs and the team's, sealed under a key of theirs
    Index("members_by_team", "team"),
)
ledgers = Table(
    "ledgers",
    KEYS,
    Column("id", _ID, primary_key=True),
    Column("path", Text),
    Column("key_store", Text),  # its `Database.identity`, so that a copy of the store leaves this ledger alone
    Column("key_file", Text),  # none on a server
    Column("has_a_gap", Boolean),  # since the latest backup
)
key_owners = Table(
    "key_owners",
    KEYS,
    Column("digest", _ID, primary_key=True),
    Column("name", LargeBinary, nullable=False),  # sealed under their subject's key; empty while they have none
    Column("is_mixed", Boolean, nullable=False),
)
app_copies = Table("app_copies", KEYS, Column("name", Text, primary_key=True))
app_stores = Table("app_stores", KEYS, Column("name", Text, primary_key=True))
external_erasures = Table(
    "errands",
    KEYS,
    Column("id", _ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("user", LargeBinary, nullable=False),
)
audit = Table(
    "audit",
    KEYS,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("at", BigInteger, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("event", "alias", "counts", "link")),
    Index("audit_by_alias", "alias", "number"),
)
audit_tail = Table(  # events that are yet to be chained
    "audit_tail",
    KEYS,
    Column("id", _ID, primary_key=True),  # it sorts by time
    Column("at", BigInteger, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("event", "alias", "counts", "link")),
)

DATA = MetaData()

pairing = Table("pairing", DATA, Column("store", _ID, primary_key=True))
unfinished = Table("unfinished", DATA, Column("copy", Boolean, primary_key=True))  # its keys are yet to follow
blobs = Table(
    "blobs",
    DATA,
    Column("subject", _ID, primary_key=True),
    Column("id", _ID, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
jobs = Table(
    "jobs",
    DATA,
    Column("subject", _ID, primary_key=True),
    Column("due", Float, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", _ID),
    Column("error", Text, nullable=False),
    Index("jobs_by_due", "due"),
)
spaces = Table("spaces", DATA, Column("id", _ID, primary_key=True), Column("probes", LargeBinary, nullable=False))
vectors = Table(
    "vectors",
    DATA,
    Column("subject", _ID, primary_key=True),
    Column("blob", _ID, primary_key=True),
    Column("space", _ID, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
indexes = Table(
    "indexes",
    DATA,
    Column("subject", _ID, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("segment", BigInteger, primary_key=True, autoincrement=False),
    Column("sealed", LargeBinary, nullable=False),
)
checkpoints = Table(
    "checkpoints",
    DATA,
    Column("thread", _ID, primary_key=True),
    Column("namespace", Text, primary_key=True),
    Column("checkpoint", Text, primary_key=True),
    Column("task", Text, primary_key=True),  # empty for the checkpoint itself; else the task of a pending write
    Column("position", Integer, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)
calls = Table(
    "calls",
    DATA,
    Column("thread", _ID, primary_key=True),
    Column("id", _ID, primary_key=True),
    Column("tool", _ID, nullable=False),
    Column("run", _ID, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("ended", Integer, nullable=False),
)
