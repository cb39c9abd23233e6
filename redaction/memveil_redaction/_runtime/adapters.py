"""Merges a low-rank adapter into a prepared model. The result shares that model's table of words."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path


def adapted(folder: Path, adapter: Path) -> bytes:
    """A graph from `ids` to each token's `states`. It is kept beside the model, if that folder can be written."""
    cached = folder / f"{adapter.stem}-{hashlib.sha256(adapter.read_bytes()).hexdigest()[:12]}.onnx"
    if cached.exists():
        return cached.read_bytes()
    from memveil_redaction._runtime.onnx_builder import merge

    graph = merge(folder / "model.onnx", adapter)
    with suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as scratch:
        with Path(scratch, cached.name).open("wb") as file:
            file.write(graph)
            os.fsync(file)
        Path(scratch, cached.name).replace(cached)
    return graph
