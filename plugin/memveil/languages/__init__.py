"""Cues for facts and words for search, one file to a language."""

from memveil_redaction.lexicon import Lexicon

CUES = Lexicon("memveil")
