"""Names, by an entity model of the app's choice. It runs beside the tagger."""

import os
import re
from collections.abc import Iterator

from memveil_redaction._errors import DetectorError
from memveil_redaction._languages.lexicon import LETTER
from memveil_redaction._span import Span

_PERSON_LABEL = re.compile(r"(?:[BIESLUM]-)?(?:PER|PERSON|NAME)", re.IGNORECASE)
_INSIDE_A_WORD = re.compile(f"(?<=[{LETTER}])[{LETTER}]")


class Entities:
    """Any BERT-family model that labels people, from the hub or a folder. It loads on first use."""

    name = "entities"
    types = frozenset({"PERSON"})

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._model = model

    def find(self, text: str) -> Iterator[Span]:
        import numpy as np

        from memveil_redaction._detectors.tagger.runs import runs_in
        from memveil_redaction._detectors.token_classifier import TokenClassifier

        model = TokenClassifier.load(self._model)
        if not (columns := [index for index, label in enumerate(model.labels) if _PERSON_LABEL.fullmatch(label)]):
            raise DetectorError(f"The model {self._model} has no label for people, such as B-PER. Use one that has.")
        (offsets, scores), odds = model.tag(text), np.zeros(len(text))
        for (start, end), score in zip(offsets, scores[:, columns].sum(axis=1), strict=True):
            # A model is trained on the first token of each word.
            odds[start:end] = odds[start - 1] if _INSIDE_A_WORD.match(text, start) else score
        return (Span(start, end, "PERSON") for start, end, _ in runs_in(text, odds, 0.5))
