"""The second tier: names, by an embedded entity model."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from memveil_redaction._detectors.not_people import is_person
from memveil_redaction._errors import DetectorError
from memveil_redaction._languages.lexicon import HAN, LEXICON, WORD
from memveil_redaction._span import Span

if TYPE_CHECKING:
    from memveil_redaction._detectors.token_classifier import TokenClassifier

# The least score that makes a name of:
_LIKELY = 0.15  # a word that has a capital, and is no common word
_LIKELY_IN_A_PAIR = 0.05  # two such words in a row
_RECASED = 0.6  # a word whose capital is our own guess
_SURE = 0.9  # a common word

_PERSON_LABEL = re.compile(r"(?:[BIESLUM]-)?(?:PER|PERSON|NAME)", re.IGNORECASE)
_HAN = re.compile(f"[{HAN}]")
_UNREADABLE = re.compile(rf"[{HAN}。、]+|https?://\S+|[\w.+-]{{0,64}}+@[\w.-]+|[A-Za-z0-9+/=_-]{{40,}}", re.ASCII)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?!\s)|(?<=\b\w)\.|(?<=\b[A-Z][a-z])\.|(?<=Mrs)\.)+[.!?]*")
_NAME_GAP = re.compile(r" {1,2}|\. ?")
_DRAWN_OUT = re.compile(r"(.)\1\1|(?:h[ae]){2}|n't$")  # sooo, hahaha
_DERIVED = re.compile(r".{6,}(?:ing|tion|ness)")  # ziplining
_LONGEST_NAME = 6  # words


@dataclass
class _Word:
    start: int
    end: int
    given: str
    shown: str  # to the model
    opens: bool  # its sentence, so that its capital says nothing
    score: float = 0.0

    @property
    def is_common(self) -> bool:
        return _is_common(self.given.lower())

    @property
    def may_be_name(self) -> bool:
        return self.shown[0].isupper() and (not self.is_common or self.given.lower() in LEXICON.words("word_names"))

    @property
    def is_name(self) -> bool:
        if len(self.given) == 1 or not self.shown[0].isupper() or self.given.lower() in LEXICON.words("titles"):
            return False
        if self.is_common and (self.opens or not self.may_be_name):
            plain = self.opens or self.given.lower() in LEXICON.words("function_words")
            return self.score >= _SURE and (self.may_be_name or not plain)
        return self.score >= (_LIKELY if self.given[0].isupper() and not self.given.isupper() else _RECASED)


class Entities:
    """Any BERT-family model that labels people, from the hub or a folder. It loads on first use.

    The model is shown only the sentences that hold a word which may be a name, and lower-case names with
    capitals, since the default one is cased. It is shown Chinese only if its vocabulary has it.
    """

    name = "entities"
    types = frozenset({"PERSON"})

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._model = model

    def find(self, text: str) -> Iterator[Span]:
        reads_chinese = self._tagger.knows("们")  # the default model has no such token
        shown = _UNREADABLE.sub(lambda match: ",".ljust(len(match[0])), text)
        for start, end, words in self._passages(shown):
            self._score(shown, start, end, words)
            yield from (Span(*name, "PERSON") for name in _names(text, words) if is_person(text, *name))
        if reads_chinese and _HAN.search(text):
            yield from self._chinese_names(text)

    def _chinese_names(self, text: str) -> Iterator[Span]:
        offsets, scores = self._tagger.tag(text)
        flags = [" "] * len(text)
        for (start, end), score in zip(offsets, scores[:, self._columns].sum(axis=1), strict=True):
            if score >= 0.5 and _HAN.search(text, start, end):
                flags[start:end] = "x" * (end - start)
        return (Span(*run.span(), "PERSON") for run in re.finditer("x+", "".join(flags)))

    def _passages(self, text: str) -> Iterator[tuple[int, int, list[_Word]]]:
        """Runs of sentences that are worth the model's time."""
        run: tuple[int, int, list[_Word]] | None = None
        for sentence in _SENTENCE.finditer(text):
            words = self._recased(text, *sentence.span())
            if any(
                word.may_be_name or (word.shown.istitle() and len(word.given) > 2 and not word.opens) for word in words
            ):
                run = run or (sentence.start(), 0, [])
                run[2].extend(words)
                run = run[0], sentence.end(), run[2]
            elif run:
                yield run
                run = None
        if run:
            yield run

    def _recased(self, text: str, start: int, end: int) -> list[_Word]:
        words = [_Word(*m.span(), m[0], m[0], index == 0) for index, m in enumerate(WORD.finditer(text, start, end))]
        # Capitals say nothing where the writer used none, or where the model reads none.
        careless = not self._tagger.knows("The") or not any(w.given.istitle() and len(w.given) > 2 for w in words[1:])
        for before, word in pairwise([None, *words]):
            if not word or (before and before.given.lower() in LEXICON.words("determiners")):  # a potter
                continue
            if text.startswith('":', word.end):  # a key in JSON
                continue
            if (word.given.islower() or word.given.isupper()) and len(word.given) > 2 and not word.is_common:
                titled = word.given.title()
                if len(titled) == len(word.given) and (
                    self._tagger.knows(titled)
                    or (careless and word.given.islower() and not _DERIVED.fullmatch(word.given))
                ):
                    word.shown = titled
        return words

    def _score(self, text: str, start: int, end: int, words: Sequence[_Word]) -> None:
        pieces, at = [], start
        for word in words:
            pieces += [text[at : word.start], word.shown]
            at = word.end
        offsets, scores = self._tagger.tag("".join([*pieces, text[at:end]]))
        ends, person = [start + last for _, last in offsets], scores[:, self._columns].sum(axis=1).tolist()
        for word in words:  # a model is trained on the first token of each word
            if (index := bisect_right(ends, word.start)) < len(ends):
                word.score = person[index]

    @property
    def _tagger(self) -> "TokenClassifier":
        from memveil_redaction._detectors.token_classifier import TokenClassifier

        return TokenClassifier.load(self._model)

    @cached_property
    def _columns(self) -> list[int]:
        if columns := [index for index, label in enumerate(self._tagger.labels) if _PERSON_LABEL.fullmatch(label)]:
            return columns
        raise DetectorError(f"The model {self._model} has no label for people, such as B-PER. Use one that has.")


def _is_common(word: str) -> bool:
    if any(word in LEXICON.words(entry) for entry in ("common_words", "rare_words", "function_words", "chat_words")):
        return True
    if _DRAWN_OUT.search(word):
        return True
    if "-" in word:
        return all(len(part) < 3 or _is_common(part) for part in word.split("-"))
    stems = (
        word.removesuffix(ending) + e for ending in ("s", "ed", "ing", "ly") if word.endswith(ending) for e in ("", "e")
    )
    return len(word) > 5 and any(
        stem in LEXICON.words("common_words") or stem in LEXICON.words("rare_words") for stem in stems
    )


def _names(text: str, words: Sequence[_Word]) -> Iterator[tuple[int, int]]:
    """A name is a word that the model takes for one, with the initials and other names that stand beside it."""

    def adjacent(left: int) -> bool:
        gap = _NAME_GAP.fullmatch(text, words[left].end, words[left + 1].start)
        return bool(gap) and (len(words[left].given) == 1 or "." not in text[words[left].end])

    def joins(word: _Word) -> bool:
        return len(word.given) == 1 or word.given.lower() in LEXICON.words("name_particles")

    def belongs(word: _Word) -> bool:
        if word.given.lower() in LEXICON.words("titles") | LEXICON.words("days") | LEXICON.words("greetings"):
            return False
        return (
            word.is_name
            or word.may_be_name
            or (word.score >= 0.5 and word.given.istitle() and not (word.opens or joins(word)))
        )

    first = 0
    while first < len(words):
        last = first
        if belongs(words[first]):
            for index in range(first + 1, min(first + _LONGEST_NAME, len(words))):
                if not adjacent(index - 1) or not (belongs(words[index]) or joins(words[index])):
                    break
                last = index if belongs(words[index]) else last
            run = words[first : last + 1]
            pair = sum(word.given.istitle() and not word.is_common for word in run) >= 2
            if any(word.is_name or (pair and word.score >= _LIKELY_IN_A_PAIR) for word in run):
                yield words[first].start, words[last].end
        first = last + 1
