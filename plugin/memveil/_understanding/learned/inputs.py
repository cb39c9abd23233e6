"""Turns redacted text into the tokens that the reader and the judge are given, in training and in use alike."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor

START, END = 0, 2
_UNKNOWN = 3
_PLACEHOLDER = re.compile(r"\[([A-Z][A-Z_]*?)(?:_-?\d+)?\]")
NAMES = ("Anna", "Tom", "Maria", "David", "Chen", "Sara")
_LEANS_WITHIN = 28  # tokens: a longer message is read without the turn before it
_OF_THE_MESSAGE_BEFORE, _OF_THE_REPLY_BEFORE = 20, 16
_OF_A_STATEMENT = 56


class Token(NamedTuple):
    id: int
    start: int
    end: int


class Inputs:
    """Serves one input of a model, within which each placeholder keeps one stand-in.

    The encoder knows what a name is, and nothing of placeholders. So it gets "Anna" or "phone A" in their place.
    """

    def __init__(self, pieces: SentencePieceProcessor, names: Sequence[str] = NAMES) -> None:
        self._pieces = pieces
        self._names = names
        self._seen: dict[str, list[str]] = {}

    def tokens(self, text: str) -> list[Token]:
        """With their places in the text. Those of a stand-in all have its placeholder's."""
        shown, starts, ends, at = "", list[int](), list[int](), 0
        for start, end, stand_in in [*self._stand_ins(text), (len(text), len(text), "")]:
            shown += text[at:start].encode(errors="replace").decode() + stand_in
            starts += [*range(at, start), *[start] * len(stand_in)]
            ends += [*range(at + 1, start + 1), *[end] * len(stand_in)]
            at = end
        found = self._pieces.encode(shown, return_type="offset_mapping")
        return [
            Token(id_ + 1 if id_ else _UNKNOWN, starts[end - len(shown[start:end].lstrip())], ends[end - 1])
            for id_, (start, end) in zip(found["ids"], found["offsets"], strict=True)
            if shown[start:end].strip()
        ]

    def before(self, message: Sequence[Token], said: str, replied: str) -> list[int]:
        """What goes before a message: the ends of the user's last message and of the reply to it."""
        if len(message) > _LEANS_WITHIN or not (said or replied):
            return [START]
        said_ids, replied_ids = (self._ids(text[-300:]) for text in (said, replied))
        return [START, *said_ids[-_OF_THE_MESSAGE_BEFORE:], END, *replied_ids[-_OF_THE_REPLY_BEFORE:], END]

    def pair(self, earlier: str, later: str) -> tuple[list[int], int]:
        """The ids, and where the later statement's begin."""
        first, second = (self._ids(text[:600])[:_OF_A_STATEMENT] for text in (earlier, later))
        return [START, *first, END, END, *second, END], len(first) + 2

    def _ids(self, text: str) -> list[int]:
        return [token.id for token in self.tokens(text)]

    def _stand_ins(self, text: str) -> Iterator[tuple[int, int, str]]:
        for found in _PLACEHOLDER.finditer(text):
            if found[0] not in (seen := self._seen.setdefault(found[1], [])):
                seen.append(found[0])
            number, type_ = seen.index(found[0]), found[1].lower().replace("_", " ")
            name = self._names[number % len(self._names)]
            yield *found.span(), name if type_ == "person" else f"{type_} {chr(ord('A') + number % 26)}"
