"""The sentence model's tokenizer. It is large, so the model and its adapters share one."""

from functools import cache
from pathlib import Path

from sentencepiece import SentencePieceProcessor


@cache
def pieces_in(folder: Path) -> SentencePieceProcessor:
    return SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
