"""The judge that needs no LLM."""

from collections.abc import Sequence

import numpy as np

from memveil._text.words import bare, is_negated, values_in
from memveil._understanding.learned.claims import vectors_of
from memveil._understanding.learned.labels import RELATIONS
from memveil._understanding.learned.reading import softmax
from memveil._understanding.protocols import Relation, Stated

# `training/thresholds.py` shows what these take and leave. A missed link misleads, and a needless one costs a line.
SURE_OF_THE_SAME = 0.75
SURE_OF_A_CHANGE = 0.75
SURE_OF_A_TOLD_CHANGE = 0.3  # where the reader too finds that the later tells of one
ENOUGH_FOR_A_LINK = 0.08
_SURE_ABOUT_SAFETY = 0.9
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
            _FOR_THE_TOPIC * sum(min(weight, each.traits.topics.get(name, 0)) for name, weight in ours.topics.items())
            + _FOR_A_WORD * min(len(new.terms & each.terms), 3)
            + _FOR_BEING_NEXT * _follows(each, new) * (1 + 2 * ours.leans)
            for each in others
        ]
        best = np.argsort(-nearness, kind="stable")[: _IN_THE_BACKGROUND if self._is_thorough else _IN_A_TURN]
        return [others[at] for at in best if nearness[at] >= _NEAR_ENOUGH]

    def judge(self, earlier: Stated, later: Stated) -> Relation:
        if bare(earlier.text) == bare(later.text) and earlier.traits.days == later.traits.days:
            return Relation.SAME
        odds = odds_of(earlier.text, later.words)
        changes = odds["replaces"] + odds["ends"]
        if later.traits.tells_of_a_change and earlier.traits.days and later.traits.days:
            changes += odds["updates"]  # an event that was moved
        if not _may_replace(earlier, later):
            changes = 0
        is_a_twin = self._is_thorough and odds["same"] > 0.1 and _only_adds(earlier.text, later.text)
        least = _SURE_ABOUT_SAFETY if earlier.traits.is_safety and not is_a_twin else SURE_OF_THE_SAME
        if odds["same"] + odds["updates"] * is_a_twin >= least and may_be_the_same(earlier, later):
            return Relation.SAME
        kinds = {each.record.content.kind for each in (earlier, later)}
        if is_for_a_time := bool(later.record.content.attributes.until) and kinds == {"rule"}:
            changes += odds["updates"]  # the earlier returns after it, so a mistake costs little
        sure = SURE_OF_A_TOLD_CHANGE if later.traits.tells_of_a_change or is_for_a_time else SURE_OF_A_CHANGE
        if changes >= (_SURE_ABOUT_SAFETY if earlier.traits.is_safety else sure):
            return Relation.ENDS if odds["ends"] > odds["replaces"] else Relation.REPLACES
        corrects = later.traits.leans and later.traits.tells_of_a_change and _follows(earlier, later)
        may_update = odds["replaces"] + odds["ends"] + odds["updates"] >= ENOUGH_FOR_A_LINK
        return (
            Relation.MAY_UPDATE
            if may_update or corrects or _gives_a_new_contact(earlier, later)
            else Relation.UNRELATED
        )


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
    if old.is_safety and not _may_retire_safety(earlier, later):
        return False
    return new.leans or new.tells_of_a_change or old.is_of_another == new.is_of_another


def _gives_a_new_contact(earlier: Stated, later: Stated) -> bool:
    """The user's new address may bear on any rule that has an old one, though they share no word."""
    old, new = ({each.type for each in its.record.content.text.placeholders} for its in (earlier, later))
    return later.traits.tells_of_a_change and not later.traits.is_of_another and bool(old & new & _REACHED_AT)


def _may_retire_safety(earlier: Stated, later: Stated) -> bool:
    """A second allergy leaves the first, and so does the end of one of two that were listed together."""
    if later.traits.tells_of_an_end:
        return len(earlier.terms) <= 2 or earlier.terms <= later.terms
    return later.traits.tells_of_a_change or values_in(earlier.text) != values_in(later.text)


def _only_adds(first: str, second: str) -> bool:
    shorter, longer = sorted(map(bare, (first, second)), key=len)
    return longer.startswith(shorter)


def _follows(earlier: Stated, later: Stated) -> bool:
    """Whether its message comes next in the thread. A turn takes several positions."""
    first, second = earlier.record.header, later.record.header
    is_near = first.thread == second.thread and 0 < second.position - first.position <= 6
    return is_near and (second.at - first.at).total_seconds() < 3600
