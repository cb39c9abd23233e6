"""Loads each model once in a process, on ONNX Runtime."""

import os
import threading
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from memveil_redaction.encoder.fetch import explaining, models_folder, prepare
from memveil_redaction.errors import DetectorError

# ONNX Runtime reports to Microsoft by default, on Linux and macOS too. It reads this when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_loaded: dict[object, "Model"] = {}
_loading = threading.Lock()


class Model:
    """One loaded model. It may be used from many threads."""

    output: ClassVar[str]
    trained_for: ClassVar[str]
    most_threads: ClassVar[int] = 4

    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # for an app that imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, self.most_threads)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores idle between runs
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        if self._session.get_outputs()[0].name != self.output:
            raise DetectorError(f"The model has no head for this job. Use one trained for {self.trained_for}.")

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Return the process's one copy of a model, and fetch it if need be."""
        if (key := (cls, os.fspath(model), models_folder())) not in _loaded:
            with _loading, explaining(model):
                if key not in _loaded:
                    _loaded[key] = cls(prepare(model))
        return cast(Self, _loaded[key])

    def _run(self, **inputs: list[int]) -> NDArray[Any]:
        (output,) = self._session.run(None, {name: np.array([given], np.int64) for name, given in inputs.items()})
        return np.asarray(output[0])
