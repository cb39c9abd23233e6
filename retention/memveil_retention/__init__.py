"""Keys, sealed records, policies, lineage and erasure. Knows no LangGraph and no model.

Apps import these names from `memveil`.
"""

from memveil_retention.errors import MasterKeyError, StoreError
from memveil_retention.master_key import KeyService, Passphrase
from memveil_retention.policy import Policy, Retention
from memveil_retention.receipt import Receipt
from memveil_retention.reports import AuditEvent, Job, Verification

__all__ = [
    "AuditEvent",
    "Job",
    "KeyService",
    "MasterKeyError",
    "Passphrase",
    "Policy",
    "Receipt",
    "Retention",
    "StoreError",
    "Verification",
]
