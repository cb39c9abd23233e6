"""Finds a model on this machine, or downloads and prepares it once. This is memveil's only request of its own."""

import hashlib
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from memveil_redaction._errors import DetectorError
from memveil_redaction._runtime import RERANKING_MODEL, SENTENCE_MODEL

_PINNED = {
    "dslim/distilbert-NER": "dfa2838a127384aabb82ed7719e16dab84c42a2a",
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    SENTENCE_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    RERANKING_MODEL: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
_GRAPH_VERSION = 1
_HUB_NAME = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@([\w.-]+))?")

log = logging.getLogger("memveil")

# Gives the path of a model's file, or None when the model has no such file.
_Files = Callable[[str], Path | None]


def models_folder() -> Path:
    """Where prepared models are kept: `MEMVEIL_MODELS`, else the user's cache folder."""
    return Path(os.environ.get("MEMVEIL_MODELS") or user_cache_path("memveil") / "models").expanduser()


@contextmanager
def explaining(model: str | os.PathLike[str]) -> Iterator[None]:
    """Give any failure to fetch or load a model its remedy."""
    try:
        yield
    except DetectorError:
        raise
    except Exception as error:  # the hub, the tokenizer and the runtime share no narrower class
        raise DetectorError(
            f"The model {model} could not be loaded ({type(error).__name__}). Check its name. With no network, run "
            "`memveil models --to FOLDER` elsewhere, and set MEMVEIL_MODELS to a copy of that folder. "
            f"If {models_folder()} is damaged, delete it."
        ) from error


def prepare(model: str | os.PathLike[str], folder: Path | None = None) -> Path:
    """Return a folder with `model.onnx`, `config.json` and the tokenizer, with no request if it exists.

    `model` is a folder, or a name on the Hugging Face hub with an optional `@revision`.
    """
    source = Path(model).expanduser()
    if (source / "model.safetensors").is_file():
        status = (source / "model.safetensors").stat()
        stamp = hashlib.sha256(f"{source.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
        name, files = f"folder-{stamp[:16]}", _in_folder(source)
    elif (source / "model.onnx").is_file():
        return source
    elif isinstance(model, str) and not source.exists() and (hub := _HUB_NAME.fullmatch(model)):
        revision = hub[2] or _PINNED.get(hub[1], "main")
        name, files = f"{hub[1].replace('/', '--')}-{revision[:12]}", _on_hub(hub[1], revision)
    else:
        raise DetectorError(
            f"There is no model at {source}. Name a folder that holds model.safetensors, config.json and the "
            "tokenizer, one made by `memveil models`, or a model on the hub as 'owner/name'."
        )
    target = (folder or models_folder()) / f"{name}-v{_GRAPH_VERSION}"
    if not target.exists():
        with explaining(model):
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                if not target.exists():
                    _convert(files, Path(scratch, "model"), pieces=model == SENTENCE_MODEL).rename(target)
    return target


def is_prepared(model: str) -> bool:
    """For a pinned model."""
    return (models_folder() / f"{model.replace('/', '--')}-{_PINNED[model][:12]}-v{_GRAPH_VERSION}").exists()


def _in_folder(folder: Path) -> _Files:
    return lambda name: folder / name if (folder / name).is_file() else None


def _on_hub(repository: str, revision: str) -> _Files:
    def file(name: str) -> Path | None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import (
            constants,
            errors,
            get_hf_file_metadata,
            hf_hub_download,
            hf_hub_url,
            try_to_load_from_cache,
        )

        # The hub reads its variable once, and the app may have imported it before us.
        constants.HF_HUB_DISABLE_TELEMETRY |= os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
        token = False if repository in _PINNED else None  # ours are public, so the hub need not learn who asks
        if cached := try_to_load_from_cache(repository, name, revision=revision):
            return Path(cached) if isinstance(cached, str) else None  # the cache also knows what a model lacks
        log.warning("memveil: downloading %s of %s from the Hugging Face hub, once.", name, repository)
        try:
            # With no network this fails at once, where a download would retry for half a minute.
            get_hf_file_metadata(hf_hub_url(repository, name, revision=revision), token=token)
            return Path(hf_hub_download(repository, name, revision=revision, token=token))
        except errors.HfHubHTTPError as error:
            if error.response.status_code == 404:  # a mirror may not say which kind
                return None
            raise

    return file


def _convert(files: _Files, target: Path, *, pieces: bool) -> Path:
    from tokenizers import BertWordPieceTokenizer

    from memveil_redaction._runtime.onnx_builder import build

    def required(name: str) -> Path:
        if path := files(name):
            return path
        raise DetectorError(
            f"The model has no {name}. Check its name, or use one that has it; pickled weights are never loaded."
        )

    target.mkdir()
    config = Path(shutil.copyfile(required("config.json"), target / "config.json"))
    if pieces:  # a quarter of a million pieces take several times the memory in the other form
        shutil.copyfile(required("sentencepiece.bpe.model"), target / "sentencepiece.bpe.model")
    elif tokenizer := files("tokenizer.json"):
        shutil.copyfile(tokenizer, target / "tokenizer.json")
    else:
        lowercase = json.loads(required("tokenizer_config.json").read_bytes()).get("do_lower_case", True)
        BertWordPieceTokenizer(str(required("vocab.txt")), lowercase=lowercase).save(str(target / "tokenizer.json"))
    build(required("model.safetensors"), json.loads(config.read_bytes()), target / "model.onnx")
    return target
