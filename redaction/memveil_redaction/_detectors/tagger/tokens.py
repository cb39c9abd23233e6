"""Turns a text into the tagger's tokens, in training and in use alike."""

import re
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor

START, END = 0, 2
LABELS = ("", "PERSON", "ADDRESS")
_UNKNOWN = 3
# Links, e-mail addresses and keys take many tokens, and are for the patterns to find.
_MACHINE_TEXT = re.compile(r"https?://[!-~]+|(?<![\w.+-])[\w.+-]{1,64}+@[\w-]+\.[\w.-]+|[\w+/=-]{40,}", re.ASCII)


class Token(NamedTuple):
    id: int
    start: int
    end: int


def tokens_of(text: str, pieces: SentencePieceProcessor) -> list[Token]:
    """A line break is a token too. It covers no characters, and nor does a space."""
    shown = _MACHINE_TEXT.sub(lambda found: "@".ljust(len(found[0])), text.encode(errors="replace").decode())
    found, tokens = pieces.encode(shown, return_type="offset_mapping"), []
    for id_, (gap, end) in zip(found["ids"], found["offsets"], strict=True):
        start = end - len(shown[gap:end].lstrip())
        if "\n" in shown[gap:start]:
            tokens.append(Token(END, start, start))
        tokens.append(Token(id_ + 1 if id_ else _UNKNOWN, start, end))
    return tokens
