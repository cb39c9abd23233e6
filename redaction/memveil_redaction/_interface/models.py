"""Fetching and running ONNX models. Importing this loads ONNX Runtime."""

from memveil_redaction._detectors.tagger.network import TaggerNetwork
from memveil_redaction._runtime.fetch import is_prepared, models_folder, prepare
from memveil_redaction._runtime.onnx_model import Adapted, Model
from memveil_redaction._runtime.pieces import pieces_in

__all__ = [
    "Adapted",
    "Model",
    "TaggerNetwork",
    "is_prepared",
    "models_folder",
    "pieces_in",
    "prepare",
]
