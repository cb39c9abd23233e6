"""Runs a model that labels tokens, over a text of any length."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from memveil_redaction._runtime.onnx_model import Model

_WINDOW = 126  # tokens; attention is quadratic, and the models were trained on sentences
_MARGIN = 16  # tokens at a window's edge that are context only, and are labelled by its neighbour


class TokenClassifier(Model):
    output = "scores"
    trained_for = "entity recognition"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        names = json.loads((folder / "config.json").read_bytes())["id2label"]
        self.labels: list[str] = [names[str(index)] for index in range(len(names))]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._first, self._last = self._tokenizer.encode("").ids

    def tag(self, text: str) -> tuple[list[tuple[int, int]], NDArray[Any]]:
        """Return each token's offsets, and its probability for each label."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        scores = list(self._windows(encoding.ids))
        return encoding.offsets, np.concatenate(scores) if scores else np.empty((0, len(self.labels)))

    def _windows(self, ids: Sequence[int]) -> Iterator[NDArray[Any]]:
        done = 0
        while done < len(ids):
            start = max(done - _MARGIN, 0)
            window = ids[start : start + _WINDOW]
            end = len(ids) if start + _WINDOW >= len(ids) else start + _WINDOW - _MARGIN
            yield self._run(ids=[self._first, *window, self._last])[1 + done - start : 1 + end - start]
            done = end
