"""Runs a model that labels tokens, over a text of any length."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from memveil_redaction.encoder.fetch import explaining, prepare

# ONNX Runtime reports to Microsoft by default, on Linux and macOS too. It reads this when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_WINDOW = 126  # tokens; attention is quadratic, and the models were trained on sentences
_MARGIN = 16  # tokens at a window's edge that are context only, and are labelled by its neighbour

_loaded: dict[Path, "Tagger"] = {}
_loading = threading.Lock()


class Tagger:
    """One loaded model. It may be used from many threads."""

    def __init__(self, folder: Path) -> None:
        names = json.loads((folder / "config.json").read_bytes())["id2label"]
        self.labels: list[str] = [names[str(index)] for index in range(len(names))]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._first, self._last = self._tokenizer.encode("").ids
        onnxruntime.disable_telemetry_events()  # for an app that imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, 4)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores idle between runs
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> "Tagger":
        """Return the process's one copy of a model, and fetch it if need be."""
        with _loading, explaining(model):
            folder = prepare(model)
            if folder not in _loaded:
                _loaded[folder] = cls(folder)
            return _loaded[folder]

    def knows(self, word: str) -> bool:
        """Whether the word, in this case, is common enough to be one token."""
        return any(self._tokenizer.token_to_id(prefix + word) is not None for prefix in ("", "▁", "Ġ"))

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
            (scores,) = self._session.run(None, {"ids": np.array([[self._first, *window, self._last]], np.int64)})
            yield scores[0, 1 + done - start : 1 + end - start]
            done = end
