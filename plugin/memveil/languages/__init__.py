"""Cues for facts and words for search, in files named for their language."""

from memveil_redaction.lexicon import Lexicon

CUES = Lexicon("memveil")
