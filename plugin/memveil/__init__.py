"""Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets."""

from memveil.graph.cautions import PrivacyWarning
from memveil.graph.guard import UnfinishedCall
from memveil.graph.state import MemoryState
from memveil.memory import Memory
from memveil.messages import relayed
from memveil.results import Entry, Fact, Hit
from memveil.user import User
from memveil_redaction import Detector, DetectorError, InputError, MemveilError, Ollama, Redacted, Redactor, Span
from memveil_retention import (
    AuditEvent,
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
    "AuditEvent",
    "Detector",
    "DetectorError",
    "Entry",
    "Fact",
    "Hit",
    "InputError",
    "KeyService",
    "MasterKeyError",
    "Memory",
    "MemoryState",
    "MemveilError",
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
    "UnfinishedCall",
    "User",
    "Verification",
    "relayed",
]
