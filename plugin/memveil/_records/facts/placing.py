"""Turns the judge's verdicts into a place for each new statement: its fact, its version, and its links."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memveil._records.facts.history import FactHistory
from memveil._records.statement import Statement
from memveil._understanding.protocols import Judge, Relation

_CHANGES = (Relation.REPLACES, Relation.ENDS)


class Placing:
    """Only a sure verdict makes two statements one fact. Any other that relates them is a link.

    `places` gives statements their fact and version. It also holds old ones, whose fact has joined another.
    """

    def __init__(self, facts: Iterable[FactHistory], notes: Iterable[Statement], judge: Judge) -> None:
        """`notes` are all that may only be linked, so pending statements too."""
        self.places: dict[str, tuple[str, str]] = {}
        self.links: defaultdict[str, list[str]] = defaultdict(list)  # from the earlier to the later
        self.replaced_by: dict[str, str] = {}  # across scopes
        self.retiring: set[str] = set()
        self.dropped: set[str] = set()  # endings that `model=` gave, and that end nothing
        self.successors: defaultdict[str, list[Statement]] = defaultdict(list)  # what each may change, the sure first
        self.counts = Counter[str]()
        self.verdicts = 0
        self._judge = judge
        self._facts = {fact.id: fact for fact in facts}
        self._notes = list(notes)

    def place(self, new: Statement, *, is_judged: bool = True) -> None:
        """A note that is not yet stored may join a fact. It is then a statement of that fact."""
        shown = self._facts_for(new)
        repeated = next((each for each in shown if (each.voice, each.says) == (new.voice, new.says)), None)
        if repeated and not (new.is_a_note and new.is_stored) and not new.traits.is_reworded:
            verdicts = {repeated: Relation.SAME}
        else:
            notes = {each.says: each for each in self._notes if _may_meet(each, new) and each.id != new.id}.values()
            verdicts = self._verdicts(new, sorted([*shown, *notes], key=_order)) if is_judged else {}
        may_join = not (new.is_a_note and self._has_its_fact(new))
        # What it confirms comes before what it replaces.
        sure = sorted(
            (
                other
                for other, relation in verdicts.items()
                if other in shown and may_join and _joins(new, other, relation)
            ),
            key=lambda other: verdicts[other] is not Relation.SAME,
        )
        if new.is_temporary:  # two facts that it joined would stay one after its time
            sure = sure[:1]
        may_end_later = new.record.header.status == "pending" and Relation.ENDS in verdicts.values()
        if not sure and not may_end_later and new.record.content.attributes.retires and not new.is_stored:
            self.dropped.add(new.id)
            self.counts["dropped"] += 1
            return
        for other, relation in verdicts.items():
            if other not in sure and relation is not Relation.SAME:
                self._link(new, other, relation, self._facts.get(shown.get(other, "")))
        if sure:
            self._join(new, [(self._facts[shown[other]], other, verdicts[other]) for other in sure])
        elif new.is_a_note or new.record.header.status == "pending":
            self._notes.append(new)
            self.counts["added"] += not new.is_a_note
        else:
            self._facts[new.id] = FactHistory(new.id, [new])
            self.counts["added"] += 1

    def _has_its_fact(self, note: Statement) -> bool:
        """Whether a statement of its own message is in it, and speaks for it."""
        entry, statements = note.record.header.sources[:1], (e for f in self._facts.values() for e in f.statements[-1:])
        return any(each.record.header.sources[:1] == entry and each.words in note.words for each in statements)

    def _facts_for(self, new: Statement) -> dict[Statement, str]:
        """The wording of each fact that it may be about, with the fact's id."""
        facts = (f.at(new.record.header.at) or f for f in self._facts.values() if _may_meet(f.holds, new))
        return {fact.wording: fact.id for fact in facts if not fact.is_retired and not fact.is_outdated}

    def _verdicts(self, new: Statement, others: list[Statement]) -> dict[Statement, Relation]:
        by_id = {each.id: each for each in others}
        candidates = self._judge.candidates(new, others) if others else []
        self.verdicts += len(candidates)
        judged = zip(candidates, self._judge.judge(new, candidates), strict=True)
        return {by_id[each.record.id]: relation for each, relation in judged if relation is not Relation.UNRELATED}

    def _link(self, new: Statement, other: Statement, relation: Relation, fact: FactHistory | None) -> None:
        earlier, later = sorted((other, new), key=_order)
        if earlier is other:
            self.successors[new.id].append(other)
            earlier = next(e for e in reversed(fact.statements) if e.version == other.version) if fact else other
        twins = (e for e in self._notes if e.says == earlier.says and _order(e) < _order(later) and _may_meet(e, later))
        for id_ in {earlier.id, *(each.id for each in twins)}:
            self.links[id_].append(later.id)
        if relation in _CHANGES and not later.is_a_note and not earlier.is_a_note:
            self.replaced_by[earlier.id] = later.id

    def _join(self, new: Statement, verdicts: list[tuple[FactHistory, Statement, Relation]]) -> None:
        (fact, first, relation), *others = verdicts
        version = first.version if relation is Relation.SAME else new.id
        joined = [*fact.statements]
        for other, wording, its in others:
            if its in _CHANGES or relation is Relation.SAME:
                same = wording.version if its is Relation.SAME else None
                joined += (replace(e, version=version) if e.version == same else e for e in other.statements)
                del self._facts[other.id]
        changed = [(wording, its) for _, wording, its in verdicts if its in _CHANGES]
        self.successors[new.id][:0] = (wording for wording, _ in changed)
        if new.traits.tells_of_an_end and any(its is Relation.ENDS for _, its in changed):
            self.retiring.add(new.id)
            new = replace(new, traits=replace(new.traits, retires=True))
        joined.append(replace(new, version=version))
        self._facts[fact.id] = FactHistory(fact.id, sorted(joined, key=_order))
        moved = (e for e in joined if (e.record.header.restates, e.record.header.agrees) != (fact.id, e.version))
        self.places |= {each.id: (fact.id, each.version) for each in moved}
        self.counts["replaced" if changed else "merged"] += 1


def _may_meet(other: Statement, new: Statement) -> bool:
    """Some agent reads both, and they are not two parts of one message, unless the later corrects the earlier."""
    (their_scope, by_agent), (scope, _) = other.voice, new.voice
    if by_agent != new.voice.by_agent or (their_scope != scope and None not in (their_scope, scope)):
        return False
    if not new.record.header.sources or other.record.header.sources[:1] != new.record.header.sources[:1]:
        return True
    overlaps = new.words in other.text or other.words in new.text
    return new.traits.is_reworded or (new.traits.tells_of_a_change and not overlaps)


def _joins(new: Statement, wording: Statement, relation: Relation) -> bool:
    if relation is Relation.MAY_UPDATE or wording.voice != new.voice or (new.is_a_note and new.is_stored):
        return False
    if new.record.header.status == "pending":  # it changes nothing before it is allowed
        return relation is Relation.SAME
    return relation is not Relation.ENDS or _order(wording) <= _order(new)


def _order(statement: Statement) -> tuple[datetime, int]:
    return statement.record.order
