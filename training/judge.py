"""Trains the judge: `python training/judge.py FOLDER`."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from encoder import WEIGHTS, WIDTH, pieces, train
from examples import PLAIN, files, follow_ups, pairs, pairs_of, people, wordings
from memveil._models.embedding import embedded
from memveil._understanding.learned.inputs import NAMES, Inputs
from memveil._understanding.learned.labels import RELATIONS

# For each round, the share that is used of: the written pairs; their changes, each after another statement; a person's
# changes, after all else that they have said; and a person's related pairs, a second time.
_MIXES = [
    (1, 0, 0, 0),
    (0.6, 0.25, 0.45, 0.5),
    (0.6, 0.25, 0.45, 0.5),
    (0.45, 0.6, 0.8, 1),
    (0.4, 0.25, 0.25, 0),
    *[(0.5,) * 4] * 2,
]
_NEAR = 0.4, 0.78  # cosines. Two writers' statements that are nearer than this often say the same.
_NOT_THE_SAME = -1  # and otherwise of any relation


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
    plain = [each for path in files("pairs") if path.name.startswith(PLAIN) for each in pairs(path)]
    if round_ == 2:
        found = chance.sample(found, len(found) // 8) + plain
    if round_ >= 4:
        found += _near_misses(chance)
    if round_ >= 5:
        siblings = [*wordings("siblings", "unrelated", 0.28, chance)]
        found = [*chance.sample(found, len(found) // 4), *plain, *siblings]
    if round_ == 6:
        rivals = (each for _ in range(2) for each in wordings("rivals", "replaces", 1, chance))
        found = [*chance.sample(found, len(found) // 3), *rivals]
    found += [(chance.choice(found)[0], later, "unrelated") for later in follow_ups()]
    found = [(b, a, r) if r == "same" and chance.random() < 0.5 else (a, b, r) for a, b, r in found]
    model = pieces()
    return [
        Example(*Inputs(model, chance.sample(NAMES, len(NAMES))).pair(earlier, later), _number(relation))
        for earlier, later, relation in found
    ]


def _near_misses(chance: random.Random) -> list[tuple[str, str, str | None]]:
    """Each rewording after its own statement, and after others that are near it. Or its style alone would tell."""
    same = [each for path in files("pairs") for each in pairs(path) if each[2] == "same"]
    own = {text: earlier for earlier, later, _ in same for text in (earlier, later)}
    texts = [*own]
    vectors = torch.from_numpy(embedded(texts))
    found = [each for each in same if chance.random() < 0.7]
    for text, cosines in zip(texts, vectors @ vectors.T, strict=True):
        cosines, near = cosines.masked_fill(cosines > _NEAR[1], 0).topk(chance.choice([8, 30, 100]))
        others = [texts[at] for at in near[cosines > _NEAR[0]].tolist() if own[texts[at]] != own[text]]
        found += [(other, text, None) for other in chance.sample(others, min(len(others), 1))]
    return found


def _number(relation: str | None) -> int:
    return RELATIONS.index(relation) if relation else _NOT_THE_SAME


def loss(head: nn.Module, states: Tensor, batch: list[Example]) -> Tensor:
    first = torch.stack([row[: each.second].mean(0) for row, each in zip(states, batch, strict=True)])
    second = torch.stack([row[each.second : len(each.ids)].mean(0) for row, each in zip(states, batch, strict=True)])
    scores = head(torch.cat([first, second, (first - second).abs(), first * second], -1))
    wanted, others = torch.tensor([each.relation for each in batch]), torch.tensor([e != "same" for e in RELATIONS])
    not_the_same = scores.log_softmax(-1)[wanted == _NOT_THE_SAME][:, others].logsumexp(-1)
    return F.cross_entropy(scores, wanted, ignore_index=_NOT_THE_SAME, reduction="sum") - not_the_same.sum()


def head() -> nn.Module:
    return nn.Sequential(nn.Linear(4 * WIDTH, 96), nn.ReLU(), nn.Linear(96, len(RELATIONS)))


if __name__ == "__main__":
    train(
        WEIGHTS / "judge.safetensors",
        head,
        examples,
        loss,
        rounds=[(2, 2e-3), (1, 1.2e-3), (2, 8e-4), (1, 8e-4), (1, 9e-4), (1, 8e-4), (1, 4e-4)],
    )
