"""Runs the tagger's adapter over a text of any length."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memveil_redaction._detectors.tagger import WEIGHTS
from memveil_redaction._detectors.tagger.tokens import END, LABELS, START, tokens_of
from memveil_redaction._runtime.onnx_model import Adapted
from memveil_redaction._runtime.pieces import pieces_in

_WINDOW = 62  # tokens. In longer ones it finds less.
_MARGIN = 5  # tokens at a window's edge that are context only, and are labelled by its neighbour
_WINDOWS_AT_ONCE = 8


class TaggerNetwork(Adapted):
    adapter = WEIGHTS

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._pieces = pieces_in(folder)

    def odds(self, text: str) -> NDArray[Any]:
        """A row for each character, with its probability for each of `LABELS`."""
        odds = np.zeros((len(text), len(LABELS)), np.float32)
        if tokens := tokens_of(text, self._pieces):
            has_letters = [any(map(str.isalpha, text[token.start : token.end])) for token in tokens]
            scores = np.concatenate([*self._scores([token.id for token in tokens], has_letters)])
            raised = np.exp(scores.reshape(len(tokens), 2, -1))
            for (_, start, end), (first, last) in zip(tokens, raised / raised.sum(-1, keepdims=True), strict=True):
                odds[start:end], odds[max((start + end + 1) // 2, start + 1) : end] = first, last
        return odds

    def _scores(self, ids: Sequence[int], has_letters: Sequence[bool]) -> Iterator[NDArray[Any]]:
        """The windows are of one length, so that several run as one batch.

        One with no letter is passed over, and one that comes again, as in a log, runs once.
        """
        size, done = min(len(ids), _WINDOW), 0
        starts = [*range(0, len(ids) - size, _WINDOW - 2 * _MARGIN), len(ids) - size]
        windows = {at: (START, *ids[at : at + size], END) for at in starts if any(has_letters[at : at + size])}
        distinct, scores = [*dict.fromkeys(windows.values())], dict[tuple[int, ...], NDArray[Any]]()
        for batch in (distinct[at : at + _WINDOWS_AT_ONCE] for at in range(0, len(distinct), _WINDOWS_AT_ONCE)):
            scores.update(zip(batch, self._dense(self._run_all([*map(list, batch)])[:, 1:-1]), strict=True))
        for start in starts:
            its = scores[windows[start]] if start in windows else np.tile([0, -20, -20], (size, 2))
            end = start + size - _MARGIN * (start < starts[-1])
            yield its[done - start : end - start]
            done = end
