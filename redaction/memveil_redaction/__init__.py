"""Text in, `Redacted` out. Knows no storage and no LangGraph. Apps import these names from `memveil`."""

from memveil_redaction._detectors.ollama import Ollama
from memveil_redaction._errors import DetectorError, InputError, MemveilError, ModelError
from memveil_redaction._redacted import Redacted
from memveil_redaction._redactor import Redactor
from memveil_redaction._span import Detector, Span

__all__ = [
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
