"""The open store and its transactions. Importing this loads SQLAlchemy."""

from memveil_retention._deletion.erasure import Choose
from memveil_retention._deletion.receipts import ReceiptDraft
from memveil_retention._records.transaction import Outcome, Transaction
from memveil_retention._store import Store
from memveil_retention._tables.schema import EMBEDDED, FOREIGN
from memveil_retention._tables.thread_rows import Call, CheckpointRows, Place
from memveil_retention._tables.vectors import Keyed
from memveil_retention._teams import Membership
from memveil_retention._threads import Thread

__all__ = [
    "EMBEDDED",
    "FOREIGN",
    "Call",
    "CheckpointRows",
    "Choose",
    "Keyed",
    "Membership",
    "Outcome",
    "Place",
    "ReceiptDraft",
    "Store",
    "Thread",
    "Transaction",
]
