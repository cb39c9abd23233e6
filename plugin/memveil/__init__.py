"""Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets."""

from memveil.graph.cautions import PrivacyWarning
from memveil.graph.guard import UnfinishedCall
from memveil.graph.state import MemoryState
from memveil.memory import Memory
from memveil.messages import relayed
from memveil.results import Block, Card, Consolidation, Document, Entry, Fact, Hit, Line, Summary, TeamChange
from memveil.settings import Throttle
from memveil.team import Team
from memveil.user import User
from memveil_redaction import (
    AccessError,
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
    "Block",
    "Card",
    "Consolidation",
    "Detector",
    "DetectorError",
    "Document",
    "Entry",
    "Fact",
    "Hit",
    "InputError",
    "Job",
    "KeyService",
    "Line",
    "MasterKeyError",
    "Memory",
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
    "Summary",
    "Team",
    "TeamChange",
    "Throttle",
    "UnfinishedCall",
    "User",
    "Verification",
    "relayed",
]
