"""The judge that needs no LLM."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from memveil._text.words import bare, is_negated, values_in
from memveil._understanding.learned.claims import vectors_of
from memveil._understanding.learned.labels import RELATIONS
from memveil._understanding.learned.reading import softmax
from memveil._understanding.protocols import Relation, Stated

# `training/thresholds.py` shows what these take and leave. A missed link misleads, and a needless one costs a line.
SURE_OF_A_CHANGE = 0.85
SURE_OF_A_TOLD_CHANGE = 0.3  # where the reader too finds that the later tells of one, or that it is for a time only
_SURE_ABOUT_SAFETY = 0.9
# The network alone takes two allergies for one. So it must be the surer, the further apart their vectors are.
_THE_SAME = [(0.3, 0.6), (0.65, 0.45)]  # each is enough: its odds, and their cosine
_MAY_BE_A_CHANGE = 0.2  # to merge one would hide it
_THE_SAME_ABOUT_SAFETY = [(0.75, 0.6)]
ENOUGH_FOR_A_LINK, ENOUGH_FOR_A_CHANGE = -2.3, -0.7  # of the evidence
_BEHIND_THE_LIKELIEST = 2.0
# The evidence is a logistic fit to the conversations of that writer.
_BY_THE_NETWORK, _BY_THE_TOPIC, _BY_A_TOLD_CHANGE, _BY_RANK, _AT_FIRST = 0.4, 1.25, 2.2, 1.25, -1.7
_IN_A_TURN, _IN_THE_BACKGROUND = 3, 8  # candidates
_REACHED_AT = {"ADDRESS", "EMAIL", "PHONE"}
_NEAR_ENOUGH = 0.3
_FOR_THE_TOPIC, _FOR_A_WORD, _FOR_BEING_NEXT = 0.6, 0.1, 0.3


class LearnedJudge:
    def __init__(self, *, is_thorough: bool) -> None:
        self._is_thorough = is_thorough

    def candidates(self, new: Stated, others: Sequence[Stated]) -> list[Stated]:
        """By meaning, by topic, by words, and by coming just before it in its thread."""
        vectors, ours = vectors_of([each.traits for each in (new, *others)]), new.traits
        nearness = np.einsum("ij,j", vectors[1:], vectors[0]) + [
            _FOR_THE_TOPIC * _in_common(new, each)
            + _FOR_A_WORD * min(len(new.terms & each.terms), 3)
            + _FOR_BEING_NEXT * _follows(each, new) * (1 + 2 * ours.leans)
            for each in others
        ]
        best = np.argsort(-nearness, kind="stable")[: _IN_THE_BACKGROUND if self._is_thorough else _IN_A_TURN]
        return [others[at] for at in best if nearness[at] >= _NEAR_ENOUGH]

    def judge(self, new: Stated, candidates: Sequence[Stated]) -> list[Relation]:
        """A change is about one thing or two, so a candidate must also be about as likely as the likeliest."""
        pairs = [in_order(each, new) for each in candidates]
        odds = [_odds_between(*pair) for pair in pairs]
        evidence = [_evidence(*pair, its, rank) for rank, (pair, its) in enumerate(zip(pairs, odds, strict=True))]
        least = max(evidence, default=0) - _BEHIND_THE_LIKELIEST
        return [
            self._relation(*pair, its, each if each >= least else -math.inf)
            for pair, its, each in zip(pairs, odds, evidence, strict=True)
        ]

    def _relation(self, earlier: Stated, later: Stated, odds: Mapping[str, float], evidence: float) -> Relation:
        if self._is_the_same(earlier, later, odds):
            return Relation.SAME
        changes, kinds = odds["replaces"] + odds["ends"], {each.record.content.kind for each in (earlier, later)}
        is_a_pause = bool(later.record.content.attributes.until) and kinds == {"rule"}
        is_a_moved_event = later.traits.tells_of_a_change and earlier.traits.days and later.traits.days
        changes += odds["updates"] if is_a_pause or is_a_moved_event else 0
        is_told = (
            is_a_pause
            or later.record.content.attributes.retires
            or (later.traits.tells_of_a_change and not _name_two_people_or_places(earlier, later))
        )
        sure = (
            _SURE_ABOUT_SAFETY if earlier.traits.is_safety else SURE_OF_A_TOLD_CHANGE if is_told else SURE_OF_A_CHANGE
        )
        if changes >= sure and evidence >= ENOUGH_FOR_A_CHANGE and _may_replace(earlier, later):
            return Relation.ENDS if odds["ends"] > odds["replaces"] else Relation.REPLACES
        corrects = later.traits.leans and later.traits.tells_of_a_change and _follows(earlier, later)
        may_update = evidence >= ENOUGH_FOR_A_LINK or corrects or _gives_a_new_contact(earlier, later)
        return Relation.MAY_UPDATE if may_update else Relation.UNRELATED

    def _is_the_same(self, earlier: Stated, later: Stated, odds: Mapping[str, float]) -> bool:
        if _is_a_repeat(earlier, later):
            return True
        if odds["replaces"] + odds["ends"] > _MAY_BE_A_CHANGE or later.record.content.attributes.retires:
            return False
        is_a_twin = self._is_thorough and odds["same"] > 0.1 and _only_adds(earlier.text, later.text)
        is_of_safety = earlier.traits.is_safety or later.traits.is_safety
        has_no_other_word = earlier.terms <= later.terms or later.terms <= earlier.terms
        first, second = vectors_of([earlier.traits, later.traits])
        return may_be_the_same(earlier, later) and any(
            odds["same"] + odds["updates"] * is_a_twin >= sure and (is_a_twin or first @ second >= near)
            for sure, near in (_THE_SAME_ABOUT_SAFETY if is_of_safety and not has_no_other_word else _THE_SAME)
        )


def in_order(one: Stated, other: Stated) -> tuple[Stated, Stated]:
    return (one, other) if one.record.order <= other.record.order else (other, one)


def _odds_between(earlier: Stated, later: Stated) -> dict[str, float]:
    return dict.fromkeys(RELATIONS, 0.0) if _is_a_repeat(earlier, later) else odds_of(earlier.text, later.words)


def _is_a_repeat(earlier: Stated, later: Stated) -> bool:
    return bare(earlier.text) == bare(later.text) and earlier.traits.days == later.traits.days


def _evidence(earlier: Stated, later: Stated, odds: Mapping[str, float], rank: int) -> float:
    """The log-odds that the later bears on the earlier. `rank` is the candidate's, from 0."""
    bears = min(max(odds["replaces"] + odds["ends"] + odds["updates"], 1e-4), 1 - 1e-4)
    return (
        _BY_THE_NETWORK * math.log(bears / (1 - bears))
        + _BY_THE_TOPIC * _in_common(earlier, later)
        + _BY_A_TOLD_CHANGE * later.traits.tells_of_a_change
        - _BY_RANK * math.log1p(rank)
        + _AT_FIRST
    )


def _in_common(one: Stated, other: Stated) -> float:
    return sum(min(weight, other.traits.topics.get(name, 0)) for name, weight in one.traits.topics.items())


def odds_of(earlier: str, later: str) -> dict[str, float]:
    from memveil._understanding.learned.networks import judge_network, new_inputs

    scores = judge_network().scores(*new_inputs().pair(earlier, later))
    return dict(zip(RELATIONS, softmax(scores).tolist(), strict=True))


def may_be_the_same(earlier: Stated, later: Stated) -> bool:
    """Not if each has a number or a placeholder that the other lacks, nor on two dates or of two people."""
    first, second = values_in(earlier.text), values_in(later.text)
    old, new = earlier.traits, later.traits
    is_of_one = old.is_of_another == new.is_of_another or new.leans or new.tells_of_a_change
    return (first <= second or second <= first) and old.days == new.days and is_of_one


def _may_replace(earlier: Stated, later: Stated) -> bool:
    """Whatever the network says: a second appointment leaves the first, and so does a word about another person."""
    old, new = earlier.traits, later.traits
    if old.days and new.days and old.days != new.days and not new.tells_of_a_change:
        return False
    if old.has_happened and new.has_happened and not new.tells_of_a_change:
        return False
    first, second = values_in(earlier.text), values_in(later.text)
    if first and second and first.isdisjoint(second) and is_negated(later.text) > is_negated(earlier.text):
        return new.tells_of_a_change and not new.tells_of_an_end  # "don't call me Sam" leaves "call me Alex"
    if not new.tells_of_a_change and _one_narrows_the_other(earlier.text, later.text):
        return False
    if old.is_safety and not _may_retire_safety(earlier, later):
        return False
    return new.leans or new.tells_of_a_change or old.is_of_another == new.is_of_another


def _name_two_people_or_places(earlier: Stated, later: Stated) -> bool:
    first, second = ({*each.record.content.text.placeholders} for each in (earlier, later))
    return bool(first and second) and first.isdisjoint(second)


def _gives_a_new_contact(earlier: Stated, later: Stated) -> bool:
    """The user's new address may bear on any rule that has an old one, though they share no word."""
    old, new = ({each.type for each in its.record.content.text.placeholders} for its in (earlier, later))
    return later.traits.tells_of_a_change and not later.traits.is_of_another and bool(old & new & _REACHED_AT)


def _may_retire_safety(earlier: Stated, later: Stated) -> bool:
    """A second allergy leaves the first, and so does the end of one of two that were listed together."""
    if later.traits.tells_of_an_end:
        return len(earlier.terms) <= 2 or earlier.terms <= later.terms
    return later.traits.tells_of_a_change or values_in(earlier.text) != values_in(later.text)


def _one_narrows_the_other(first: str, second: str) -> bool:
    """As "I don't eat raw fish" does "I don't eat fish": it has all of its letters in order, and a few more."""
    shorter, longer = sorted(map(bare, (first, second)), key=len)
    rest, is_alike = iter(longer), is_negated(first) == is_negated(second) and values_in(first) == values_in(second)
    return is_alike and len(longer) < 1.5 * len(shorter) and all(letter in rest for letter in shorter)


def _only_adds(first: str, second: str) -> bool:
    shorter, longer = sorted(map(bare, (first, second)), key=len)
    return longer.startswith(shorter)


def _follows(earlier: Stated, later: Stated) -> bool:
    """Whether its message comes next in the thread. A turn takes several positions."""
    first, second = earlier.record.header, later.record.header
    is_near = first.thread == second.thread and 0 < second.position - first.position <= 6
    return is_near and (second.at - first.at).total_seconds() < 3600
