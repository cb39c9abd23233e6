"""Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets."""

from memveil.graph.cautions import PrivacyWarning
from memveil.graph.guard import UnfinishedCall
from memveil.graph.state import MemoryState
from memveil.memory import Memory
from memveil.messages import relayed
from memveil.results import Entry, Fact, Hit
from memveil.user import User
from memveil_redaction import Detector, DetectorError, InputError, MemveilError, Ollama, Redacted, Redactor, Span
from memveil_retention import MasterKeyError, Policy, Receipt, Retention, StoreError

__all__ = [
    "Detector",
    "DetectorError",
    "Entry",
    "Fact",
    "Hit",
    "InputError",
    "MasterKeyError",
    "Memory",
    "MemoryState",
    "MemveilError",
    "Ollama",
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
    "relayed",
]
