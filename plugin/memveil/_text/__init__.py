"""Text as text: sentences, words, terms, dates and tokens. It reads no meaning."""

from memveil_redaction._interface.language import Lexicon

LANGUAGES = Lexicon(f"{__name__}.languages")
