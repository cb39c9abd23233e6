"""Compares texts by meaning for one deletion, with the embedded sentence model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memveil._text import LANGUAGES
from memveil._text.sentences import clauses
from memveil_redaction import DetectorError
from memveil_redaction._interface.redacting import LOOK_ALIKE, SENTENCE_MODEL

if TYPE_CHECKING:
    from memveil._models.encoders import Vectors

MOST_CLAUSES = 4000  # for one request, so that it stays within about half a minute
_SAME_MEANING = 0.47  # benchmarks/forgetting.py shows what this takes and spares


class Meaning:
    """The model is too slow to run while the store is locked. So a deletion is rehearsed first, to learn its texts."""

    def __init__(self) -> None:
        self._vectors: dict[str, Vectors] = {}
        self._wanted: dict[str, None] | None = None  # during the rehearsal
        self._room = MOST_CLAUSES
        self.unread: set[str] = set()  # texts that were past the limit, or for which there was no model

    def rehearse(self, deletion: Callable[[], object]) -> None:
        self._wanted = wanted = dict[str, None]()
        try:
            deletion()
        finally:
            self._wanted = None
        self._known([*self._small_talk, *reversed(wanted)] if wanted else [])
        self.unread.clear()

    def is_small_talk(self, text: str, nearness: float) -> bool:
        return self._nearest([text], self._small_talk) >= nearness

    def repeats(self, reply: str, statements: Sequence[str]) -> bool:
        """Clause by clause, since a reply that goes on to other things is far from any one statement."""
        parts = [each for each in map(str.strip, clauses(reply)) if len(each) > 3]
        return bool(statements) and self._nearest([reply, *parts], statements) >= _SAME_MEANING

    @property
    def _small_talk(self) -> list[str]:
        return [line for _, line in LANGUAGES.lines("small_talk")]

    def _nearest(self, first: Sequence[str], second: Sequence[str]) -> float:
        import numpy as np

        ours, theirs = self._known(first), self._known(second)
        return float((np.array(ours) @ np.array(theirs).T).max()) if ours and theirs else 0.0

    def _known(self, texts: Sequence[str]) -> list[Vectors]:
        from memveil._models.encoders import SentenceModel

        for text in (each for each in texts if each not in self._vectors):
            if self._wanted is not None:
                self._wanted.pop(text, None)
                self._wanted[text] = None  # the last that were asked for are embedded first
            elif not any(map(str.isalpha, bare := LOOK_ALIKE.sub("", text))):
                continue
            elif self._room:
                room, self._room = self._room, 0
                with suppress(DetectorError):  # a deletion goes on without the model, and its receipt says so
                    self._vectors[text], self._room = SentenceModel.load(SENTENCE_MODEL).embed([bare])[0], room - 1
            if self._wanted is None and text not in self._vectors:
                self.unread.add(text)
        return [self._vectors[text] for text in texts if text in self._vectors]
