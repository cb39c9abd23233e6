"""The second tier: names and street addresses in any case and script, by an adapter on the sentence model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._runtime import SENTENCE_MODEL
from memveil_redaction._span import Detector, Span

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
# `training/thresholds.py` shows what these take and leave, on a writer whose work was not trained on.
SURE_OF_A_NAME = 0.5
SURE_OF_AN_ADDRESS = 0.7
ENOUGH_FOR_A_GUESS = 0.1


class Tagger:
    """It loads on first use. Where it runs, the rules that it `overrules` only lower its threshold."""

    name = "tagger"
    types = frozenset({"PERSON", "ADDRESS"})

    def __init__(self, overrules: Sequence[Detector]) -> None:
        self.overrules = overrules

    def find(self, text: str) -> Iterator[Span]:
        from memveil_redaction._detectors.tagger.network import TaggerNetwork
        from memveil_redaction._detectors.tagger.runs import runs_in

        if not any(map(str.isalpha, text)):
            return
        _, person, address = TaggerNetwork.load(SENTENCE_MODEL).odds(text).T
        for start, end in runs_in(text, address, SURE_OF_AN_ADDRESS, over_lines=True):
            yield from [Span(start, end, "ADDRESS")] * any(map(str.isalpha, text[start:end]))
        for start, end in runs_in(text, person, SURE_OF_A_NAME):
            if end - start > 1 or not text[start].isascii() or not text[end : end + 1].isascii():
                yield Span(start, _with_its_title(text, start, end), "PERSON")
        for guess in (guess for rule in self.overrules for guess in rule.find(text)):
            if ENOUGH_FOR_A_GUESS <= person[guess.start : guess.end].max() < SURE_OF_A_NAME:
                yield guess


def _with_its_title(text: str, start: int, end: int) -> int:
    """王经理 and 王阿姨 are two people, and a lone surname would give them one placeholder."""
    is_a_surname = end - start == 1 or chinese.simplified(text[start:end]) in LEXICON.words("compound_surnames")
    title = is_a_surname and LEXICON.cue("name_titles").match(chinese.simplified(text[end : end + 3]))
    return end + title.end() if title else end
