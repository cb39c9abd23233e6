"""Fetching and running ONNX models. Importing this loads ONNX Runtime."""

from memveil_redaction._detectors.tagger import Tagger
from memveil_redaction._runtime.fetch import is_prepared, models_folder, prepare
from memveil_redaction._runtime.onnx_model import Model

__all__ = ["Model", "Tagger", "is_prepared", "models_folder", "prepare"]
