"""A text's words, each under the term that its synonyms and translations share."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from memveil._text import LANGUAGES
from memveil._text.numerals import CHINESE, number_in
from memveil._text.scripts import is_latin, plain
from memveil._text.terms import stem
from memveil_redaction._interface.language import HAN, chinese

_NAME_TAGS = ("ns", "nt", "nz", "nrt")
_PIECE = re.compile(
    rf"(?P<value>\[[A-Z][A-Z0-9_]*\])|(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?)(?::00|st\b|nd\b|rd\b|th\b)?"
    rf"|(?P<han>[{HAN}]+)|[^\W_{HAN}]+[+#]*"
)
_NUMERAL = rf"(?:[{CHINESE}]{{2,}}|[{CHINESE[2:]}](?=[个岁点天元块号月年人次句只位码]))"


class Word(NamedTuple):
    term: str
    written: str
    is_listed: bool  # it follows "and" or a comma, so it may be one more of a kind
    is_name: bool  # of a place, a firm or a product


def words_in(text: str) -> Iterator[Word]:
    """The words that carry meaning, each under the term that all its synonyms and translations share."""
    for start, written, term in pieces_of(text):
        if written not in LANGUAGES.words("stop_words") and (term := _glossary().get(term, term)) not in _light():
            before = text[max(start - 16, 0) : start]
            is_name = (start > 0 and text[start].isupper()) if is_latin(written) else chinese.tag(written) in _NAME_TAGS
            yield Word(term, written, bool(LANGUAGES.cue("joined").search(before)), is_name)


def fingerprints(terms: Iterable[str]) -> frozenset[str]:
    """Short digests, which a statement's traits hold in place of its terms."""
    return frozenset(hashlib.blake2b(term.encode(errors="replace"), digest_size=5).hexdigest() for term in terms)


def fingerprints_in(text: str) -> frozenset[str]:
    return fingerprints(word.term for word in words_in(plain(text)))


def shared_term(term: str) -> str:
    return _glossary().get(term, term)


def is_in_glossary(term: str) -> bool:
    return term in _glossary()


def is_light(term: str) -> bool:
    return term in _light()


def is_number(term: str) -> bool:
    return term[0].isdigit()


def pieces_of(text: str) -> Iterator[tuple[int, str, str]]:
    for piece in _PIECE.finditer(text):
        if piece["han"]:
            at = piece.start()
            for index, part in enumerate(_known_chinese().split(piece[0])):
                for word in [part] if index % 2 else chinese.words(part):
                    if index % 2:
                        yield at, word, str(number_in(word) or word)
                    elif word in _glossary() or chinese.tag(word) not in LANGUAGES.words("light_tags"):
                        yield at, word, word
                    at += len(word)
        elif piece["value"] or piece["number"]:
            yield piece.start(), piece[0], (piece["number"] or piece[0]).replace(",", "")
        else:
            word = unicodedata.normalize("NFKC", piece[0]).casefold()
            yield piece.start(), word, stem(word)


@cache
def _glossary() -> dict[str, str]:
    return {stem(word): stem(group[0]) for group in LANGUAGES.groups("same_words") for word in group}


@cache
def _light() -> frozenset[str]:
    return frozenset(map(stem, LANGUAGES.words("light_words"))) - set(_glossary().values())


@cache
def _known_chinese() -> re.Pattern[str]:
    """Words that are cut out before the segmenter sees them, so that their neighbours can't change the cut."""
    contact = (word for name in ("names", "verbs", "words") for word in LANGUAGES.words(f"contact_{name}"))
    words = (word for word in [*_glossary(), *_light(), *contact] if len(word) > 1 and not word.isascii())
    return re.compile(f"({'|'.join(sorted(words, key=len, reverse=True))}|{_NUMERAL}|[不能](?=[吃喝]))")
