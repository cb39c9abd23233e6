"""The reader and the judge that need no LLM. They go by the cues in `languages`."""

from memveil_redaction._interface.language import Lexicon

CUES = Lexicon(f"{__name__}.languages")
