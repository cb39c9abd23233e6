"""Many statements, one fact. Pure decisions.

Each statement is a record with one source, so forgetting an entry leaves exactly what the others support.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import NamedTuple

from memveil.facts.extract import narrow
from memveil.languages import CUES
from memveil.recall.terms import stem, terms_in
from memveil.results import Fact
from memveil_redaction import chinese
from memveil_redaction.lexicon import LEXICON
from memveil_retention.record import Record

_SLOTS = ("language", "length", "name", "home")


class Topic(NamedTuple):
    scope: str | None
    about: Hashable


@dataclass(frozen=True)
class Statement:
    """Statements with one `topic` are one fact. The newest holds, and the others are replaced."""

    record: Record
    topic: Topic
    gist: Topic  # its topic without its reasons and examples
    negated: bool
    value: Hashable  # what it says of the topic
    is_slot: bool  # whether only one value can hold, as with the reply's language

    @classmethod
    def of(cls, record: Record) -> "Statement":
        text, scope = narrow(record.content.text.text), record.content.scope
        main = CUES.cue("reason").split(text, maxsplit=1)[0]
        withdrawn = CUES.cue("withdrawal").match(text)
        if slot := _slot(text[withdrawn.end() :] if withdrawn else text, is_rule=record.content.kind == "rule"):
            return cls(record, Topic(scope, slot[0]), Topic(scope, slot[0]), bool(withdrawn), slot[1], is_slot=True)
        negated = len(CUES.cue("negation").findall(main)) % 2 == 1
        topic, gist = (frozenset(_about(part)) or record.id for part in (text, main))
        return cls(record, Topic(scope, topic), Topic(scope, gist), negated, tuple(_about(main)), is_slot=False)

    def replaces(self, earlier: "Statement") -> bool:
        """Any later statement does, but "don't call me Sam" leaves "call me Alex" standing."""
        return not (self.is_slot and self.negated and not earlier.negated and self.value != earlier.value)


def _slot(text: str, *, is_rule: bool) -> tuple[Hashable, str] | None:
    """What a statement sets, and to what."""
    for slot in _SLOTS:
        for pattern in CUES.patterns(f"slot_{slot}"):
            if (match := pattern.match(text)) and (slot != "home" or _may_be_a_place(match["value"])):
                return slot, match["value"].lower()
    if is_rule and (match := CUES.cue("destination", r"{}(?P<value>\[(?:EMAIL|PHONE|ADDRESS)_\d+\])\W*$").search(text)):
        return frozenset(_about(text[: match.start()])), match["value"]
    return None


def _may_be_a_place(name: str) -> bool:
    """One can move to Linux, or live near the office."""
    if name.isascii():
        return name.lower() not in LEXICON.words("chat_words") | LEXICON.words("not_people")
    return all(chinese.tag(word) == "ns" or word in "省市县区" for word in chinese.words(chinese.simplified(name)))


def _about(text: str) -> list[str]:
    return [term for term in terms_in(CUES.cue("stance_marks").sub(" ", text)) if term not in _stance_terms()]


@cache
def _stance_terms() -> frozenset[str]:
    return frozenset(stem(word) for word in CUES.words("stance_words"))


@dataclass(frozen=True)
class Merged:
    """One fact's statements, oldest first."""

    id: str
    statements: Sequence[Statement]

    @cached_property
    def standing(self) -> list[Record]:
        """The statements that agree with the one that holds."""
        holds = reduce(lambda earlier, later: later if later.replaces(earlier) else earlier, self.statements)
        return [each.record for each in self.statements if (each.negated, each.value) == (holds.negated, holds.value)]

    @property
    def wording(self) -> Record:
        """The fullest of those, or the newest among equals."""
        return max(reversed(self.standing), key=lambda record: len(record.content.text.text))

    @property
    def newest(self) -> Record:
        return self.standing[-1]

    def fact(self) -> Fact:
        sources = dict.fromkeys(source for record in self.standing for source in record.header.sources)
        content = self.wording.content
        return Fact(
            id=self.id, text=content.text.text, kind=content.kind, sources=tuple(sources), at=self.newest.header.at
        )


def merge(statements: Iterable[Statement]) -> list[Merged]:
    """Group statements as consolidation noted, and those that it has not yet seen by their topic."""
    facts: dict[str, list[Statement]] = {}
    by_topic: dict[Topic, str] = {}
    for each in sorted(statements, key=lambda each: each.record.header.position):
        fact = each.record.header.restates or by_topic.get(each.topic, each.record.id)
        by_topic.setdefault(each.topic, fact)
        facts.setdefault(fact, []).append(each)
    return [Merged(id_, sorted(group, key=lambda each: each.record.order)) for id_, group in facts.items()]


def regroup(facts: Sequence[Merged]) -> dict[str, str]:
    """The fact that each statement now belongs to, where that is not noted yet.

    "I avoid gluten" joins "I avoid gluten because I am coeliac". Two with different details stay two.
    """
    first_with_gist: dict[Topic, Merged] = {}
    groups: dict[str, str] = {}
    for fact in facts:
        twin = first_with_gist.setdefault(fact.statements[0].gist, fact)
        bare = any(all(each.topic == each.gist for each in either.statements) for either in (fact, twin))
        target = twin.id if bare else fact.id
        if twin is not fact and bare:
            first_with_gist[fact.statements[0].gist] = Merged(twin.id, [*twin.statements, *fact.statements])
        groups |= {each.record.id: target for each in fact.statements if each.record.header.restates != target}
    return groups
