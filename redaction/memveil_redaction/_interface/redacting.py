"""Running the redactor on turns, fields and files, and the placeholders that it gives."""

from memveil_redaction._actions import DEFAULTS
from memveil_redaction._detectors.custom import Values
from memveil_redaction._engine import MODELS, MOST_CHARACTERS, Engine, RawText, Redaction, question_in
from memveil_redaction._fields import NAMING_KEYS, Field, rewrite, telling
from memveil_redaction._packed import Layout, Unwalkable, fields_in, join, split
from memveil_redaction._placeholder_map import PlaceholderMap
from memveil_redaction._redacted import LOOK_ALIKE, Placeholder
from memveil_redaction._redactor import as_ollama, engine_of
from memveil_redaction._runtime import RERANKING_MODEL, SENTENCE_MODEL
from memveil_redaction._runtime.forking import around_forks
from memveil_redaction._runtime.ollama import is_loopback
from memveil_redaction._runtime.tracing import observed
from memveil_redaction._scrubber import Scrubbed, Scrubber
from memveil_redaction._span import merge

__all__ = [
    "DEFAULTS",
    "LOOK_ALIKE",
    "MODELS",
    "MOST_CHARACTERS",
    "NAMING_KEYS",
    "RERANKING_MODEL",
    "SENTENCE_MODEL",
    "Engine",
    "Field",
    "Layout",
    "Placeholder",
    "PlaceholderMap",
    "RawText",
    "Redaction",
    "Scrubbed",
    "Scrubber",
    "Unwalkable",
    "Values",
    "around_forks",
    "as_ollama",
    "engine_of",
    "fields_in",
    "is_loopback",
    "join",
    "merge",
    "observed",
    "question_in",
    "rewrite",
    "split",
    "telling",
]
