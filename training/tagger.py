"""Trains the tagger: `python training/tagger.py FOLDER`."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from encoder import WIDTH, pieces, train
from memveil_redaction._detectors.tagger import WEIGHTS
from memveil_redaction._detectors.tagger.tokens import END, LABELS, START, tokens_of
from names import texts

LAYERS = 9  # of 12. The last ones serve a sentence's meaning more than its words, and each costs time on every write.
_MOST_TOKENS = 126
_LEFT_OUT = -100
_IN_LONG_TEXTS = 0.2


@dataclass
class Example:
    ids: list[int]
    labels: list[tuple[int, int]]  # of each token's first character and of its last, since a name may end inside one


def examples(public: Path, chance: random.Random, round_: int) -> list[Example]:
    model, alone, together = pieces(), [], []
    for text in texts(public, chance, round_):
        (together if chance.random() < _IN_LONG_TEXTS else alone).append(text)
    while together:  # neighbours, which share a language
        count, gap = chance.randint(2, 7), chance.choice([" ", "\n"])
        parts = [part for text in together[-count:] for part in (*text, (gap if _is_closed(text) else "\n", ""))]
        alone.append(parts)
        del together[-count:]
    found = []
    for text in alone:
        labels = [_LEFT_OUT if label is None else LABELS.index(label) for words, label in text for _ in words]
        tokens = tokens_of("".join(words for words, _ in text), model)
        for window in (tokens[at : at + _MOST_TOKENS] for at in range(0, len(tokens), _MOST_TOKENS)):
            ends = [(labels[t.start], labels[t.end - 1]) if t.start < t.end else (_LEFT_OUT,) * 2 for t in window]
            found.append(Example([START, *(token.id for token in window), END], ends))
    return found


def _is_closed(text) -> bool:
    return text[-1][0].endswith(tuple(".!?。！？"))


def loss(head: nn.Module, states: Tensor, batch: list[Example]) -> Tensor:
    wanted = nn.utils.rnn.pad_sequence([torch.tensor(each.labels) for each in batch], True, _LEFT_OUT)
    scores = head(states[:, 1:-1]).reshape(-1, len(LABELS))
    return F.cross_entropy(scores, wanted.flatten(), torch.tensor([1, 1.5, 0.6]), reduction="sum")


def head() -> nn.Module:
    layer = nn.Linear(WIDTH, 2 * len(LABELS))
    layer.bias.data = torch.tensor([2.0, 0, -1] * 2)
    return layer


if __name__ == "__main__":
    train(WEIGHTS, head, examples, loss, rounds=[(3, 2e-3), (2, 6e-4), (1, 2.5e-4)], layers=LAYERS)
