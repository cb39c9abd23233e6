"""A text's words, and what little grammar the rest of the code needs."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memveil._text import LANGUAGES
from memveil._text.numerals import CHINESE, number_in
from memveil._text.scripts import is_latin, plain
from memveil._text.terms import stem
from memveil_redaction._interface.language import HAN, chinese

_NAME_TAGS = ("ns", "nt", "nz", "nrt")
_PIECE = re.compile(
    rf"(?P<value>\[[A-Z][A-Z0-9_-]*\])|(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?)(?::00|st\b|nd\b|rd\b|th\b)?"
    rf"|(?P<han>[{HAN}]+)|[^\W_{HAN}]+[+#]*"
)
_NUMERAL = re.compile(rf"([{CHINESE}]{{2,}}|[{CHINESE[2:]}](?=[个岁点天元块号月年人次句只位码]))")


class Word(NamedTuple):
    term: str
    written: str
    is_name: bool  # of a place, a firm or a product


def words_in(text: str) -> Iterator[Word]:
    """The words that carry meaning. A number has one term however it is written."""
    text = plain(text)
    for start, written, term in _pieces(text):
        if written not in LANGUAGES.words("stop_words") and not is_light(term := _numbers().get(term, term)):
            is_name = (start > 0 and text[start].isupper()) if is_latin(written) else chinese.tag(written) in _NAME_TAGS
            yield Word(term, written, is_name)


def values_in(text: str) -> set[str]:
    """Its numbers and placeholders."""
    return {term for term in terms_with_meaning(text) if term[0] == "[" or term[0].isdigit()}


def terms_with_meaning(text: str) -> frozenset[str]:
    return frozenset(word.term for word in words_in(text))


def bare(text: str) -> str:
    """Without case, spacing or the marks that end clauses, so that a plain repeat is equal."""
    return re.sub(r"\s+|[,.!。](?!\d)", "", plain(text).casefold())


def is_light(term: str) -> bool:
    return term in _light()


def is_negated(text: str) -> bool:
    return bool(LANGUAGES.cue("negation").search(plain(text)))


def is_in_the_first_person(text: str) -> bool:
    return bool(LANGUAGES.cue("first_person").search(text))


def _pieces(text: str) -> Iterator[tuple[int, str, str]]:
    for piece in _PIECE.finditer(text):
        if piece["han"]:
            at = piece.start()
            for index, part in enumerate(_NUMERAL.split(piece[0])):
                for word in [part] if index % 2 else chinese.words(part):
                    if index % 2:
                        yield at, word, str(number_in(word) or word)
                    elif chinese.tag(word) not in LANGUAGES.words("light_tags"):
                        yield at, word, word
                    at += len(word)
        elif piece["value"] or piece["number"]:
            yield piece.start(), piece[0], (piece["number"] or piece[0]).replace(",", "")
        else:
            word = unicodedata.normalize("NFKC", piece[0]).casefold()
            yield piece.start(), word, stem(word)


@cache
def _numbers() -> dict[str, str]:
    return {stem(word): digits for digits, word in LANGUAGES.groups("number_words")}


@cache
def _light() -> frozenset[str]:
    return frozenset(map(stem, LANGUAGES.words("light_words")))
