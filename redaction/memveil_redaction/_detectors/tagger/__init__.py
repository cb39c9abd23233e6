"""The second tier: names and street addresses in any case and script, by an adapter on the sentence model."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._runtime import SENTENCE_MODEL
from memveil_redaction._span import Detector, Span

if TYPE_CHECKING:
    from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
# `training/thresholds.py` shows what these take and leave, on a writer whose work was not trained on.
SURE_OF_A_NAME = 0.6
SURE_OF_AN_ADDRESS = 0.7
ENOUGH_FOR_A_GUESS = 0.1
# A capital tells much in Cyrillic. In Chinese any two characters may be a name, and most are part of some word.
_SURE_BY_SCRIPT = {"CYRILLIC": 0.35, "CJK": 0.75}
_SURE_OF_ONE_CHARACTER = 0.95
_PART_OF_A_GUESS = 0.02
_PART_OF_AN_ADDRESS = 0.4
_NEXT_CLAUSE = re.compile(r"(?:^|,\s)(?:[a-z]{3,20}\W{0,2})+\Z")


class Tagger:
    """It loads on first use. Where it runs, the rules that it `overrules` only lower its threshold."""

    name = "tagger"
    types = frozenset({"PERSON", "ADDRESS"})

    def __init__(self, overrules: Sequence[Detector]) -> None:
        self.overrules = overrules

    def find(self, text: str) -> Iterator[Span]:
        from memveil_redaction._detectors.tagger.network import TaggerNetwork

        if any(map(str.isalpha, text)):
            _, person, address = TaggerNetwork.load(SENTENCE_MODEL).odds(text).T
            yield from _addresses(text, address)
            guesses = sorted((guess for rule in self.overrules for guess in rule.find(text)), key=lambda s: s.start)
            for first, second in pairwise(guesses):  # the word between two names is no part of them
                if second.start - first.end == 1 and text[first.end].isalpha():
                    person[first.end] = 0
            yield from _names(text, person)
            for guess in guesses:
                yield from _as_far_as_likely(text, guess, person[guess.start : guess.end].tolist())


def _addresses(text: str, odds: "NDArray[Any]") -> Iterator[Span]:
    from memveil_redaction._detectors.tagger.runs import runs_in

    for start, end, _ in runs_in(text, odds, SURE_OF_AN_ADDRESS, _PART_OF_AN_ADDRESS, over_lines=True):
        has_capitals = not text[max(start - 30, 0) : end].islower()
        if has_capitals and (clause := _NEXT_CLAUSE.search(text[start:end][-60:])):  # "…, TX 78701, ship it there"
            end -= len(clause[0])
        yield from [Span(start, end, "ADDRESS")] * any(map(str.isalpha, text[start:end]))


def _names(text: str, odds: "NDArray[Any]") -> Iterator[Span]:
    from memveil_redaction._detectors.tagger.runs import runs_in

    for start, last, sureness in runs_in(text, odds, min(_SURE_BY_SCRIPT.values())):
        end, script = _with_its_title(text, start, last), unicodedata.name(text[start], "?").split()[0]
        sure = _SURE_BY_SCRIPT.get(script, SURE_OF_A_NAME)
        if end - start == 1 and script != "HANGUL" and not re.match("[ぁ-ん가-힣]", text[end : end + 1]):
            sure = _SURE_OF_ONE_CHARACTER
        if sureness >= sure:
            yield Span(start, end, "PERSON")


def _as_far_as_likely(text: str, guess: Span, odds: Sequence[float]) -> Iterator[Span]:
    """A rule may take in the character after a Chinese name, as the verb in 张伟调走了."""
    if max(odds) >= ENOUGH_FOR_A_GUESS:
        likely = [at for at, each in enumerate(odds, guess.start) if each >= _PART_OF_A_GUESS]
        start, end = (guess.start, guess.end) if text[guess.start] < "\u3400" else (likely[0], likely[-1] + 1)
        if (end := _with_its_title(text, start, end)) - start > 1:
            yield Span(start, end, "PERSON")


def _with_its_title(text: str, start: int, end: int) -> int:
    """王经理 and 王阿姨 are two people, and a lone surname would give them one placeholder."""
    is_a_surname = end - start == 1 or chinese.simplified(text[start:end]) in LEXICON.words("compound_surnames")
    title = is_a_surname and LEXICON.cue("name_titles").match(chinese.simplified(text[end : end + 3]))
    return end + title.end() if title else end
