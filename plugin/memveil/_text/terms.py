"""The words that a text is searched by: English stemmed, Chinese segmented, and placeholders as they are."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import snowballstemmer

from memveil._text import LANGUAGES
from memveil_redaction import Redacted
from memveil_redaction._interface.language import HAN, chinese

_PIECE = re.compile(rf"(?P<value>\[[A-Z][A-Z0-9_]*\])|(?P<han>[{HAN}]+)|[^\W_{HAN}]+")
_IDENTIFIER = re.compile(r"(?<![\[A-Za-z0-9_])[A-Za-z0-9]{1,40}+(?:[-_./][A-Za-z0-9]{1,40}+){0,6}")
_PLAIN = re.compile(r"\d{1,2}[a-z]{0,2}|(?:19|20)\d\d|[a-z./-]+")
_LONGEST_WORD = 40


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads can't share one.
    return str(snowballstemmer.stemmer("english").stemWord(word)) if word.isascii() else word


def terms_in(text: str) -> list[str]:
    terms = []
    stop_words = LANGUAGES.words("stop_words")
    for piece in _PIECE.finditer(unicodedata.normalize("NFKC", text)):
        if piece["value"]:
            terms.append(piece[0])
        elif piece["han"]:
            import rjieba

            terms += [word for word in rjieba.cut_for_search(chinese.simplified(piece[0])) if word not in stop_words]
        elif (word := piece[0][:_LONGEST_WORD].casefold()) not in stop_words:
            terms.append(stem(word))
    return terms


def places_of_words(text: str) -> Iterator[tuple[int, int]]:
    """Where the words stand that could name a text's topic."""
    dull = LANGUAGES.words("stop_words") | LANGUAGES.words("light_words")
    for piece in _PIECE.finditer(text):
        at = piece.start()
        for word in chinese.words(piece[0]) if piece["han"] else () if piece["value"] else [piece[0]]:
            if len(word) > (1 if piece["han"] else 3) and word.casefold() not in dull:
                yield at, at + len(word)
            at += len(word)


def identifiers_in(text: str) -> list[str]:
    """Such tokens as HTTP-403 or v2.1, which are also searched for whole."""
    found = (token.lower() for token in _IDENTIFIER.findall(unicodedata.normalize("NFKC", text)))
    return [f"#{token}" for token in found if not token.isalpha() and not _PLAIN.fullmatch(token)]


def terms_of(text: Redacted) -> list[str]:
    """As `terms_in`, but only a reference counts as a placeholder."""
    parts = (terms_in(part.replace("[", " ")) if isinstance(part, str) else [str(part)] for part in text.parts)
    return [term for terms in parts for term in terms]
