"""Requests to keep a value and to erase. They go by rules, since what they set off must be predictable."""

from memveil_redaction._interface.language import Lexicon

RULES = Lexicon(f"{__name__}.languages")
