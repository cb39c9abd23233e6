"""The second tier: names, by an embedded entity model."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memveil_redaction.detectors.not_people import is_person
from memveil_redaction.lexicon import WORD
from memveil_redaction.span import Span

if TYPE_CHECKING:
    from memveil_redaction.encoder.tagger import Tagger

_THRESHOLD = 0.3
_PERSON_LABEL = re.compile(r"(?:[BIESLUM]-)?(?:PER|PERSON|NAME)", re.IGNORECASE)


class Entities:
    """Any BERT-family model that labels people, from the hub or a folder. It loads on first use."""

    name = "entities"
    types = frozenset({"PERSON"})

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._model = model
        self._tagger: Tagger | None = None

    def find(self, text: str) -> Iterator[Span]:
        if self._tagger is None:
            from memveil_redaction.encoder.tagger import Tagger

            self._tagger = Tagger.load(self._model)
        columns = [index for index, label in enumerate(self._tagger.labels) if _PERSON_LABEL.fullmatch(label)]
        offsets, scores = self._tagger.tag(text)
        first = {start: float(score) for (start, _), score in zip(offsets, scores[:, columns].sum(axis=1), strict=True)}
        runs: list[list[int]] = []
        for word in WORD.finditer(text):
            if first.get(word.start(), 0) >= _THRESHOLD:
                if runs and text[runs[-1][1] : word.start()] == " ":
                    runs[-1][1] = word.end()
                else:
                    runs.append([*word.span()])
        yield from (Span(start, end, "PERSON") for start, end in runs if is_person(text, start, end))
