"""Keys, sealed records, policies, lineage and erasure. Knows no LangGraph and no model.

Apps import these names from `memveil`.
"""

from memveil_retention._errors import MasterKeyError, StoreError
from memveil_retention._keys.master_key import KeyService, Passphrase
from memveil_retention._model.policy import Policy, Retention
from memveil_retention._model.receipt import Receipt
from memveil_retention._model.reports import AuditEvent, Job, Verification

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
