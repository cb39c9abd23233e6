"""Whether a statement repeats another, replaces it, or is about something else. Pure, given a similarity.

Likeness in meaning only ever permits. The words decide: two statements stay apart when each has a word of its own in
the same place, when one narrows or adds to the other, or when they differ in a person, a value or a number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from memveil._models.similarity import Similarity
from memveil._text.scripts import is_latin, plain
from memveil._text.words import Word, is_in_glossary, is_number
from memveil._understanding.cues import CUES
from memveil._understanding.cues.contacts import supersedes
from memveil._understanding.cues.reading import Contact, Parsed, group_of, listed
from memveil._understanding.protocols import Relation

_SAME_WORD = 0.88
_TRANSLATED_WORD = 0.75
_SAME_REST = 0.74
_TRANSLATED_REST = 0.45
# The similarity that two statements need to be the same, by how far their words agree.
_WITH_ALL_WORDS = 0.5
_WITH_MOST_WORDS = 0.58
_WITH_ONE_WORD = 0.66
_WITH_SOME_WORDS = 0.74
_WITH_ANY_REST = 0.8
_WITH_NO_WORDS = 0.82
_NEVER = 2.0
_REVISION = 0.4


@dataclass(frozen=True)
class _Side:
    """One statement's words, each with the term of its match in the other."""

    words: Sequence[Word]
    matches: Sequence[str | None]

    @property
    def own(self) -> list[Word]:
        return [word for word, match in zip(self.words, self.matches, strict=True) if not match]

    @property
    def places(self) -> set[tuple[str | None, str | None]]:
        """For each run of its own words, the shared words on either side."""
        places: set[tuple[str | None, str | None]] = set()
        before, is_open = None, False
        for match in [*self.matches, "end"]:
            if match and is_open:
                places.add((before, match))
            before, is_open = match or before, not match
        return places

    def adds_an_item(self) -> bool:
        pairs = zip(self.words, self.matches, self.matches[1:], self.words[1:], strict=False)
        return any(second.is_listed and bool(one) != bool(other) for _, one, other, second in pairs)


@dataclass(frozen=True)
class _Pair:
    new: Parsed
    old: Parsed
    first: _Side
    second: _Side
    alike: float

    @property
    def shared(self) -> set[str]:
        """Less such words as "allergy", which say nothing without their object."""
        terms = set(filter(None, self.first.matches))
        return terms - listed("frames") if len(terms) == 1 else terms

    @property
    def clash(self) -> set[str]:
        """The sorts of term in which they differ."""
        ours, theirs = ({_sort_of(word.term) or "" for word in side.own} for side in (self.first, self.second))
        return ours & theirs - {""}

    @property
    def is_one_script(self) -> bool:
        return is_latin(self.new.text) == is_latin(self.old.text)

    @property
    def is_one_kind(self) -> bool:
        return (self.new.record.content.kind == "preference") == (self.old.record.content.kind == "preference")

    @property
    def is_about_taste(self) -> bool:
        return any(each.record.content.kind in ("preference", "constraint") for each in (self.new, self.old))

    @property
    def is_safety(self) -> bool:
        return self.new.reading.is_safety or self.old.reading.is_safety

    @property
    def is_substitution(self) -> bool:
        """Whether each has something of its own where the other has another."""
        ours, theirs = self.first.own, self.second.own
        if not ours or not theirs or not any(self.first.matches):
            return False
        if len(ours) == len(theirs) == 1 and (
            self.is_safety or (is_in_glossary(ours[0].term) and is_in_glossary(theirs[0].term))
        ):
            return True
        both_name = any(word.is_name for word in ours) and any(word.is_name for word in theirs)
        in_one_place = max(len(ours), len(theirs)) <= 2 and self.first.places == self.second.places
        return self.is_one_script and (both_name or in_one_place)

    def adds_to_or_narrows(self) -> bool:
        is_mixed = any(CUES.cue("second_stance").search(plain(each.text)) for each in (self.new, self.old))
        if is_mixed and (self.first.own or self.second.own):
            return True
        sides = (self.new, self.first), (self.old, self.second)
        return any(
            statement.record.content.kind in ("preference", "constraint")
            and (side.adds_an_item() or (self.is_one_script and _narrows(statement, side)))
            for statement, side in sides
        )


def relate(new: Parsed, old: Parsed, similarity: Similarity) -> Relation:
    ours, theirs = new.reading, old.reading
    if ours.topic == theirs.topic:
        return Relation.SAME if new.says == old.says or _is_translation(new, old, similarity) else Relation.REPLACES
    if _people(new) != _people(old) or (ours.is_past != theirs.is_past and not ours.changes):
        return Relation.RIVAL
    if isinstance(ours.topic, Contact) and isinstance(theirs.topic, Contact) and ours.value != theirs.value:
        return Relation.REPLACES if supersedes(ours, old) else Relation.RIVAL
    pair = _Pair(new, old, *_align(ours.words, theirs.words, similarity), similarity(new.text, old.text))
    if _revises(pair):
        return Relation.REPLACES
    if pair.clash or ours.negated != theirs.negated or new.retires != old.retires:
        return Relation.RIVAL if pair.clash else Relation.UNRELATED
    is_reordered = ours.order != theirs.order and bool(ours.order) and set(ours.order) == set(theirs.order)
    if is_reordered or pair.is_substitution or pair.adds_to_or_narrows():
        return Relation.RIVAL
    if pair.first.own and pair.second.own and pair.shared and not _rests_agree(pair, similarity):
        return Relation.RIVAL if pair.is_one_script and pair.is_about_taste else Relation.UNRELATED
    return Relation.SAME if pair.alike >= _needed(pair) else Relation.UNRELATED


def _rests_agree(pair: _Pair, similarity: Similarity) -> bool:
    """Whether the words that they do not share say the same. A name or number in common vouches for them."""
    anchored = any(
        match and (word.is_name or is_number(match))
        for word, match in zip(pair.old.reading.words, pair.second.matches, strict=True)
    )
    if anchored and len(pair.shared) > 1 and not pair.is_about_taste:
        return True
    if (
        pair.alike >= _WITH_ANY_REST
        and (len(pair.shared) > 1 if pair.is_one_script else len(pair.first.own) > 1)
        and not (pair.is_one_script and pair.is_about_taste)
    ):
        return True
    ours, theirs = (" ".join(word.written for word in side.own) for side in (pair.first, pair.second))
    return similarity(ours, theirs) >= (_SAME_REST if pair.is_one_script else _TRANSLATED_REST)


def _needed(pair: _Pair) -> float:
    shared, fewest = len(pair.shared), min(len(pair.first.own), len(pair.second.own))
    if not shared:
        return _NEVER if pair.is_one_script or pair.is_safety else _WITH_NO_WORDS
    if not fewest:
        more = [*pair.first.own, *pair.second.own]
        if shared == 1 and any(_sort_of(word.term) for word in more):  # "I own a bakery", "my bakery opens at 6"
            return _NEVER
        return _WITH_ALL_WORDS if shared > 1 or (pair.is_one_kind and len(more) < 2) else _WITH_ONE_WORD
    if pair.is_safety:
        return _NEVER
    return _WITH_MOST_WORDS if shared > 1 and shared >= fewest else _WITH_SOME_WORDS


def _revises(pair: _Pair) -> bool:
    new, old, first, second = pair.new, pair.old, pair.first, pair.second
    ours, theirs = new.reading, old.reading
    if theirs.is_safety and not ours.is_safety:
        return False
    if (new.retires or ours.negated != theirs.negated) and second.adds_an_item():
        return False  # it is about one item of several
    if new.retires and not old.retires:
        return bool(pair.shared) and not pair.clash and not first.own and pair.alike >= _REVISION
    if ours.negated != theirs.negated:
        if any(len(CUES.cue("negation").findall(plain(each.text))) > 1 for each in (new, old)):
            return False  # two negations may or may not cancel
        return bool(pair.shared) and not first.own and (ours.changes or (not second.own and pair.is_one_kind))
    if ours.is_safety:
        return False
    if ours.former:
        names_it = any(word.term in ours.former for word in second.own)
        is_reversed = not theirs.former.isdisjoint(ours.terms)
        return names_it and (is_reversed or (ours.changes and pair.alike >= _REVISION))
    if pair.clash:
        others = [[word for word in side.own if not _sort_of(word.term)] for side in (first, second)]
        is_slot = ours.is_slot and theirs.is_slot and "person" not in pair.clash
        if ours.changes:
            return bool(pair.shared) and pair.alike >= (_WITH_SOME_WORDS if all(others) else _REVISION)
        return is_slot and not (any(others) if "number" in pair.clash else all(others))
    if ours.changes and all(
        e.record.content.kind == "business" and CUES.cue("is_a").match(plain(e.text)) for e in (new, old)
    ):
        return bool(first.own and second.own)
    is_a_taste = new.record.content.kind == "preference" and not CUES.cue("choice").search(plain(new.text))
    swaps = pair.is_substitution or (not pair.shared and len(first.own) == len(second.own) == 1)
    is_anchored = len(pair.shared) > 1 or (pair.shared and new.record.content.kind == old.record.content.kind == "rule")
    return ours.changes and swaps and not is_a_taste and pair.alike >= (_REVISION if is_anchored else _WITH_MOST_WORDS)


def _is_translation(new: Parsed, old: Parsed, similarity: Similarity) -> bool:
    """For one slot: whether the values are the same, though written otherwise."""
    if new.reading.negated != old.reading.negated or new.retires != old.retires:
        return False
    if not new.reading.is_slot:
        return False
    first, second = _align(new.reading.words, old.reading.words, similarity)
    return not first.own and not second.own


def _people(statement: Parsed) -> frozenset[str]:
    return statement.reading.terms & listed("relations")


def _sort_of(term: str) -> str | None:
    """Two different terms of one sort are never two ways to say one thing."""
    return "number" if is_number(term) else "person" if term[0] == "[" else group_of().get(term)


def _align(first: Sequence[Word], second: Sequence[Word], similarity: Similarity) -> tuple[_Side, _Side]:
    shared = {word.term for word in first} & {word.term for word in second}
    matches = {term: term for term in shared}
    loose = [[w for w in words if w.term not in shared and not _sort_of(w.term)] for words in (first, second)]
    for one in loose[0]:
        for other in loose[1]:
            one_script = is_latin(one.written) == is_latin(other.written)
            if (one_script and (one.is_name or other.is_name)) or min(len(one.written), len(other.written)) < 2:
                continue
            if not is_latin(one.written) and (
                one.written.endswith(other.written) or other.written.endswith(one.written)
            ):
                continue  # 生鸡蛋 is one kind of 鸡蛋
            needed = _SAME_WORD if one_script else _TRANSLATED_WORD
            both_known = is_in_glossary(one.term) and is_in_glossary(other.term)
            if not both_known and similarity(one.written, other.written) >= needed:
                matches[one.term] = matches.setdefault(other.term, one.term)
    ours, theirs = (_Side(words, [matches.get(word.term) for word in words]) for words in (first, second))
    return ours, theirs


def _narrows(statement: Parsed, side: _Side) -> bool:
    """As "green" does in "I like green tea"."""
    text = plain(statement.text).casefold().replace("-", " ")
    pairs = zip(side.words, side.matches, side.words[1:], side.matches[1:], strict=False)
    return any(
        not match and noun_match and noun.term not in listed("frames") and _stand_together(word, noun, text)
        for word, match, noun, noun_match in pairs
    )


def _stand_together(word: Word, noun: Word, text: str) -> bool:
    return f"{word.written}{' ' * is_latin(noun.written)}{noun.written}" in text
