"""Keys, sealed records, policies, lineage and erasure. Knows no LangGraph and no model.

Apps import these names from `memveil`.
"""

from memveil_retention.errors import MasterKeyError, StoreError
from memveil_retention.policy import Policy, Retention
from memveil_retention.receipt import Receipt

__all__ = ["MasterKeyError", "Policy", "Receipt", "Retention", "StoreError"]
