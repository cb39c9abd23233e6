"""The words that a text is searched by: English stemmed, Chinese segmented, and placeholders as they are."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

from memveil.languages import CUES
from memveil_redaction.lexicon import HAN
from memveil_redaction.redacted import Redacted

_PIECE = re.compile(rf"(?P<value>\[[A-Z][A-Z0-9_]*\])|(?P<han>[{HAN}]+)|[^\W_{HAN}]+")
_LONGEST_WORD = 40


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads can't share one.
    return str(snowballstemmer.stemmer("english").stemWord(word)) if word.isascii() else word


def terms_in(text: str) -> list[str]:
    terms = []
    stop_words = CUES.words("stop_words")
    for piece in _PIECE.finditer(unicodedata.normalize("NFKC", text)):
        if piece["value"]:
            terms.append(piece[0])
        elif piece["han"]:
            import rjieba

            terms += [word for word in rjieba.cut_for_search(piece[0]) if word not in stop_words]
        elif (word := piece[0][:_LONGEST_WORD].casefold()) not in stop_words:
            terms.append(stem(word))
    return terms


def terms_of(text: Redacted) -> list[str]:
    """As `terms_in`, but only a reference counts as a placeholder."""
    parts = (terms_in(part.replace("[", " ")) if isinstance(part, str) else [str(part)] for part in text.parts)
    return [term for terms in parts for term in terms]
