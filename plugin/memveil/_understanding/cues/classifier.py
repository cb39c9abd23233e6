"""Tells a lasting statement from a passing one by meaning. It learns from the examples in the language files."""

from functools import cache

import numpy as np

from memveil._models.encoders import Vectors
from memveil._models.similarity import Similarity
from memveil._text.scripts import normalise_punctuation
from memveil._understanding.cues import CUES
from memveil._understanding.protocols import BINDING

_FOR_A_BINDING_KIND = 0.1
_RIDGE = 1.0
_SURE = 0.3  # on a scale where the examples are at 1 and -1
_SURE_WITH_A_CUE = -0.55


def kind_of(sentence: str, similarity: Similarity) -> str | None:
    weights, examples, kinds = _learned()
    vector = similarity.vector(sentence)
    if vector @ weights < (_SURE_WITH_A_CUE if CUES.cue("lasting").search(normalise_punctuation(sentence)) else _SURE):
        return None
    if CUES.cue("safety").search(sentence):
        return "constraint"
    # A rule or a constraint goes first in the prompt, so a guess needs a close example.
    nearness = examples @ vector - _FOR_A_BINDING_KIND * np.isin(kinds, BINDING)
    return kinds[int(nearness.argmax())]


@cache
def _learned() -> tuple[Vectors, Vectors, list[str]]:
    """Ridge regression for whether it lasts. The kind is that of the nearest example."""
    kinds, texts = zip(*CUES.lines("examples"), strict=True)
    vectors, lasts = Similarity().vectors(texts), np.array(kinds) != "none"
    weights = vectors.T @ np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(texts)), np.where(lasts, 1.0, -1.0))
    return weights.astype(np.float32), vectors[lasts], [kind for kind in kinds if kind != "none"]
