"""Our own few words, for the texts that we put together from redacted parts."""

from functools import cache

from memveil_redaction import Redacted, Redactor


@cache
def label(words: str) -> Redacted:
    """They pass the redactor like all else."""
    return _redactor().redact(words)


@cache
def _redactor() -> Redactor:
    return Redactor(entity_model=None, ollama=False)
