"""Text in, `Redacted` out. Knows no storage and no LangGraph. Apps import these names from `memveil`."""

from memveil_redaction.detectors.ollama import Ollama
from memveil_redaction.errors import AccessError, DetectorError, InputError, MemveilError, ModelError
from memveil_redaction.redacted import Redacted
from memveil_redaction.redactor import Redactor
from memveil_redaction.span import Detector, Span

__all__ = [
    "AccessError",
    "Detector",
    "DetectorError",
    "InputError",
    "MemveilError",
    "ModelError",
    "Ollama",
    "Redacted",
    "Redactor",
    "Span",
]
