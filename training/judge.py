"""Trains the judge: `python training/judge.py FOLDER`."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from encoder import WEIGHTS, WIDTH, pieces, train
from examples import PLAIN, files, follow_ups, pairs, pairs_of, people
from memveil._understanding.learned.inputs import NAMES, Inputs
from memveil._understanding.learned.labels import RELATIONS

# For each round, the share that is used of: the written pairs; their changes, each after another statement; a person's
# changes, after all else that they have said; and a person's related pairs, a second time.
_MIXES = [(1, 0, 0, 0), (0.6, 0.25, 0.45, 0.5), (0.6, 0.25, 0.45, 0.5), (0.45, 0.6, 0.8, 1)]


@dataclass
class Example:
    ids: list[int]
    second: int
    relation: int


def examples(_: Path, chance: random.Random, round_: int) -> list[Example]:
    """A judge that has learned to see a change links it to anything. So the later rounds add many unrelated ones."""
    of_pairs, of_strays, of_changes, repeated = _MIXES[round_]
    found = []
    for path in files("pairs"):
        its = list(pairs(path))
        changes = [later for _, later, relation in its if relation in ("replaces", "ends")]
        found += chance.sample(its, int(len(its) * of_pairs))
        found += [(chance.choice(its)[0], later, "unrelated") for later in changes if chance.random() < of_strays]
    for person in (each for path in files("lives") for each in people(path)):
        its = list(pairs_of(person, chance, of_changes))
        found += its + [each for each in its if each[2] != "unrelated" and chance.random() < repeated]
    if round_ == 2:
        plain = [each for path in files("pairs") if path.name.startswith(PLAIN) for each in pairs(path)]
        found = chance.sample(found, len(found) // 8) + plain
    found += [(chance.choice(found)[0], later, "unrelated") for later in follow_ups()]
    found = [(b, a, r) if r == "same" and chance.random() < 0.5 else (a, b, r) for a, b, r in found]
    model = pieces()
    return [
        Example(*Inputs(model, chance.sample(NAMES, len(NAMES))).pair(earlier, later), RELATIONS.index(relation))
        for earlier, later, relation in found
    ]


def loss(head: nn.Module, states: Tensor, batch: list[Example]) -> Tensor:
    first = torch.stack([row[: each.second].mean(0) for row, each in zip(states, batch, strict=True)])
    second = torch.stack([row[each.second : len(each.ids)].mean(0) for row, each in zip(states, batch, strict=True)])
    scores = head(torch.cat([first, second, (first - second).abs(), first * second], -1))
    return F.cross_entropy(scores, torch.tensor([each.relation for each in batch]), reduction="sum")


def head() -> nn.Module:
    return nn.Sequential(nn.Linear(4 * WIDTH, 96), nn.ReLU(), nn.Linear(96, len(RELATIONS)))


if __name__ == "__main__":
    train(WEIGHTS / "judge.safetensors", head, examples, loss, rounds=[(2, 2e-3), (1, 1.2e-3), (2, 8e-4), (1, 8e-4)])
