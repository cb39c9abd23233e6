"""What the reader's network makes of a text, token by token."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memveil._models.embedding import Column
from memveil._text.sentences import sentences
from memveil._understanding.learned import labels
from memveil._understanding.learned.inputs import END, START, Token
from memveil._understanding.protocols import KINDS
from memveil._understanding.requests.own_words import MARKED_AS_PASTED

LONGEST = 4000  # characters. Past this a message is mostly pasted, and only its opening is the user's own.
_WINDOW = 96  # tokens
_LEAST_TOPIC = 0.05
NOTHING, NOT_MEANT, NOTE, FACT = range(len(labels.GRADES))


class Stretch(NamedTuple):
    """Some tokens of a text: from `first` up to `stop`."""

    first: int
    stop: int


@dataclass(frozen=True, repr=False)
class Reading:
    text: str
    tokens: Sequence[Token]
    scores: Column
    grades: Column  # each token's probabilities

    @property
    def whole(self) -> Stretch:
        return Stretch(0, len(self.tokens))

    @property
    def kept(self) -> Column:
        """How likely each token is to tell something lasting."""
        return np.asarray(self.grades[:, NOTE] + self.grades[:, FACT])

    def begins(self, token: int) -> float:
        return float(_sigmoid(self.scores[token, labels.BEGINS])[0])

    def stretch(self, start: int, end: int) -> Stretch:
        """The tokens that begin between two places in the text."""
        first, stop = np.searchsorted([token.start for token in self.tokens], [start, end])
        return Stretch(int(first), int(stop))

    def place(self, of: Stretch) -> tuple[int, int]:
        return self.tokens[of.first].start, self.tokens[of.stop - 1].end

    def sentences(self) -> list[Stretch]:
        found = (self.stretch(*each) for each in sentences(self.text, with_marks=True))
        return [each for each in found if each.first < each.stop]

    def grade(self, of: Stretch, grade: int) -> float:
        return float(self.grades[slice(*of), grade].mean())

    def kinds(self, of: Stretch) -> dict[str, float]:
        return _named(KINDS[:-1], softmax(self._mean(of)[labels.KIND]))

    def flags(self, of: Stretch) -> dict[str, float]:
        return _named(labels.FLAGS, _sigmoid(self._mean(of)[labels.FLAG]))

    def topics(self, of: Stretch) -> dict[str, float]:
        return _likely(_named(labels.TOPICS, softmax(self._mean(of)[labels.TOPIC])))

    def message_flags(self, of: Stretch) -> dict[str, float]:
        return _named(labels.MESSAGE_FLAGS, _sigmoid(self._mean(of)[labels.MESSAGE_FLAG]))

    def message_topics(self) -> dict[str, float]:
        return _likely(_named(labels.TOPICS, softmax(self._mean(self.whole)[labels.MESSAGE_TOPIC])))

    def _mean(self, of: Stretch) -> Column:
        return np.asarray(self.scores[slice(*of)].mean(0))


def read(text: str, said: str = "", replied: str = "") -> Reading | None:
    """None if it has no words. `said` and `replied` are the turn before it. Code and block quotes are passed over."""
    from memveil._understanding.learned.networks import new_inputs, reader_network

    text, inputs = MARKED_AS_PASTED.sub(lambda found: " " * len(found[0]), text[:LONGEST]), new_inputs()
    if not (tokens := inputs.tokens(text)):
        return None
    rows, lead, is_pasted = list[Column](), inputs.before(tokens, said, replied), False
    for window in _windows(text, tokens):
        rows.append(reader_network().scores([*lead, *(token.id for token in window), END])[len(lead) : -1])
        if is_pasted:  # what said so is out of sight by now
            rows[-1][:, labels.GRADE] = 20 * (np.arange(len(labels.GRADES)) == NOT_MEANT)
        lead, is_pasted = [START], softmax(rows[-1][:, labels.GRADE])[-_WINDOW // 3 :, NOT_MEANT].mean() > 0.8
    scores = np.concatenate(rows)
    return Reading(text, tokens, scores, softmax(scores[:, labels.GRADE]))


def softmax(scores: Column) -> Column:
    raised = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(raised / raised.sum(-1, keepdims=True))


def _windows(text: str, tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Each ends with a sentence, unless one is too long for that."""
    ends, first = {end for _, end in sentences(text, with_marks=True)}, 0
    while len(tokens) - first > _WINDOW:
        last = first + _WINDOW
        stop = next((at for at in range(last, first + _WINDOW // 3, -1) if tokens[at - 1].end in ends), last)
        yield tokens[first:stop]
        first = stop
    yield tokens[first:]


def _sigmoid(scores: Column) -> Column:
    return np.asarray(1 / (1 + np.exp(-scores)))


def _named(names: Sequence[str], values: Column) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))


def _likely(topics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(weight, 2) for name, weight in topics.items() if weight >= _LEAST_TOPIC}
