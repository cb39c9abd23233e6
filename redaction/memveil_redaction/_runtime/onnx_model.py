"""Loads each model once in a process, on ONNX Runtime."""

import ctypes
import os
import threading
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
from loky import cpu_count
from numpy.typing import NDArray
from safetensors.numpy import load_file

from memveil_redaction._errors import DetectorError
from memveil_redaction._runtime.adapters import adapted
from memveil_redaction._runtime.fetch import explaining, prepare
from memveil_redaction._runtime.forking import around_forks

# ONNX Runtime reports to Microsoft by default, on Linux and macOS too. It reads this when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


class _Loaded:
    def __init__(self) -> None:
        self.models: dict[object, Model] = {}
        self.lock = threading.Lock()
        around_forks(self, in_child=_Loaded._start_anew)

    def _start_anew(self) -> None:
        """A model's threads stay with the parent. Using it would wait for them, and so would freeing it."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.models))
        self.models, self.lock = {}, threading.Lock()


_loaded = _Loaded()


class Model:
    """One loaded model. It may be used from many threads."""

    output: ClassVar[str]
    trained_for: ClassVar[str]
    adapter: ClassVar[Path | None] = None
    most_threads: ClassVar[int] = 4

    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # for an app that imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(cpu_count(), self.most_threads)  # within affinity and cgroup limits
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores idle between runs
        if self.adapter:
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
        graph = adapted(folder, self.adapter) if self.adapter else folder / "model.onnx"
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._session._model_bytes = None  # which it would keep for good, to change its provider
        if self._session.get_outputs()[0].name != self.output:
            raise DetectorError(f"The model has no head for this job. Use one trained for {self.trained_for}.")

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Return the process's one copy of a model, and fetch it if need be."""
        if (key := (cls, os.fspath(model), os.environ.get("MEMVEIL_MODELS"))) not in _loaded.models:
            with _loaded.lock, explaining(model):
                if key not in _loaded.models:
                    _loaded.models[key] = cls(prepare(model))
        return cast(Self, _loaded.models[key])

    def _run(self, **inputs: list[int]) -> NDArray[Any]:
        (output,) = self._session.run(None, {name: np.array([given], np.int64) for name, given in inputs.items()})
        return np.asarray(output[0])


class Adapted(Model):
    """The sentence model with an adapter merged into it, and that adapter's head."""

    output = "states"
    trained_for = "sentence similarity"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        weights = load_file(str(self.adapter)).items()
        self._head = {name[5:]: each.astype(np.float32) for name, each in weights if name.startswith("head.")}

    def _run_all(self, ids: list[list[int]]) -> NDArray[Any]:
        """Several texts of one length."""
        return np.asarray(self._session.run(None, {"ids": np.array(ids, np.int64)})[0])

    def _dense(self, rows: NDArray[Any], name: str = "") -> NDArray[Any]:
        # einsum starts no threads, which would be many times slower on a busy machine.
        return np.asarray(np.einsum("...i,oi", rows, self._head[f"{name}weight"]) + self._head[f"{name}bias"])
