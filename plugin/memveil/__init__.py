"""Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets."""

from memveil._graph.guard import UnfinishedCall
from memveil._graph.privacy_warnings import PrivacyWarning
from memveil._graph.state import MemoryState
from memveil._memory import Memory
from memveil._records.messages import relayed
from memveil._results import (
    BlockLine,
    Card,
    Consolidation,
    Entry,
    Fact,
    Hit,
    MemoryBlock,
    StoredDocument,
    Summary,
    TeamChange,
)
from memveil._settings import Throttle
from memveil._team import AccessError, Team
from memveil._user import User
from memveil_redaction import (
    Detector,
    DetectorError,
    InputError,
    MemveilError,
    ModelError,
    Ollama,
    Redacted,
    Redactor,
    Span,
)
from memveil_retention import (
    AuditEvent,
    Job,
    KeyService,
    MasterKeyError,
    Passphrase,
    Policy,
    Receipt,
    Retention,
    StoreError,
    Verification,
)

__all__ = [
    "AccessError",
    "AuditEvent",
    "BlockLine",
    "Card",
    "Consolidation",
    "Detector",
    "DetectorError",
    "Entry",
    "Fact",
    "Hit",
    "InputError",
    "Job",
    "KeyService",
    "MasterKeyError",
    "Memory",
    "MemoryBlock",
    "MemoryState",
    "MemveilError",
    "ModelError",
    "Ollama",
    "Passphrase",
    "Policy",
    "PrivacyWarning",
    "Receipt",
    "Redacted",
    "Redactor",
    "Retention",
    "Span",
    "StoreError",
    "StoredDocument",
    "Summary",
    "Team",
    "TeamChange",
    "Throttle",
    "UnfinishedCall",
    "User",
    "Verification",
    "relayed",
]
