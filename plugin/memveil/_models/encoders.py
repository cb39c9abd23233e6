"""Runs the model that gives a text's meaning as a vector, and the one that scores a text against a query."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from memveil_redaction._interface.models import Model, pieces_in

Vectors = NDArray[np.float32]

_MOST_TOKENS = 126  # what the model was trained on
_MOST_PAIR_TOKENS = 256
_START, _END, _UNKNOWN = 0, 2, 3


class SentenceModel(Model):
    output = "meaning"
    trained_for = "sentence similarity"
    most_threads = 1  # it mostly works in the background, and a second thread gains little on one sentence

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.pieces = pieces_in(folder)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A vector of length 1 for each text, from its first 126 tokens."""
        vectors = np.array([self._run(ids=self._ids(text)) for text in texts], np.float32)
        vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
        return vectors

    def _ids(self, text: str) -> list[int]:
        pieces = self.pieces.encode(_encodable(text, _MOST_TOKENS))[:_MOST_TOKENS]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]  # as XLM-R numbers them


class Reranker(Model):
    output = "relevance"
    trained_for = "reranking"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_PAIR_TOKENS)

    def score(self, query: str, text: str) -> float:
        """The higher, the better the text answers the query."""
        pair = self._tokenizer.encode(_encodable(query, _MOST_PAIR_TOKENS), _encodable(text, _MOST_PAIR_TOKENS))
        return float(self._run(ids=pair.ids, types=pair.type_ids).flat[0])


def _encodable(text: str, tokens: int) -> str:
    return text[: 8 * tokens].encode(errors="replace").decode()
