"""What a statement is about and what it says of it, by its words alone."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from memveil._text import LANGUAGES
from memveil._text.scripts import is_latin, plain
from memveil._text.terms import stem
from memveil._text.words import Word, is_number, pieces_of, shared_term, words_in
from memveil._understanding.cues import CUES
from memveil_redaction._interface.language import LEXICON, chinese
from memveil_retention._interface.records import Record

_SLOTS = ("name", "home", "workplace", "employer", "occupation", "car", "age", "length", "attribute")
_CONTACT = re.compile(r"(\[(ADDRESS|EMAIL|PHONE)_\d+\])")


class Contact(NamedTuple):
    """The topic of a statement that says where the user is reached: by its type of value, and what that is for."""

    type: str
    purposes: frozenset[str]
    is_rule: bool


@dataclass(frozen=True)
class Reading:
    """Statements with one `topic` are one fact, and those that also have one `value` confirm each other."""

    words: tuple[Word, ...]  # without its reasons, and without what it says held before
    order: tuple[str, ...]  # of its names and alternatives, as in "English to French"
    former: frozenset[str]
    topic: Hashable
    value: Hashable
    is_slot: bool  # whether only one value can hold, as with the reply's language
    negated: bool
    is_past: bool
    changes: bool
    retires: bool
    is_safety: bool

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words)


def read(text: str, kind: str) -> Reading:
    text = LANGUAGES.cue("temporary").sub("", plain(text)).strip(" ,")
    is_safety = bool(CUES.cue("safety").search(text))
    changes = bool(CUES.cue("change").search(text)) and not CUES.cue("addition").search(text)
    now, former = _without_the_former(text)
    if retires := bool(CUES.cue("retirement").match(text)) and not former:
        now = text = CUES.cue("retraction").sub("", text)  # so that it reads as what it ends
    now = CUES.cue("no_longer").sub("not", now)
    main = CUES.cue("reason").split(now, maxsplit=1)[0]
    words = tuple(words_in(main)) or tuple(words_in(now)) or _last_word(now)
    terms = frozenset(word.term for word in words)
    withdrawn = CUES.cue("withdrawal").match(text)
    contact = _contact(now, is_rule=kind == "rule")
    slot = contact or _slot(text[withdrawn.end() :] if withdrawn else text)
    negated = (bool(withdrawn) if slot else _is_negated(main, terms)) != retires
    slot = slot or (None if CUES.cue("numbered").search(now) else _alternative(terms, kind))
    # One may love cats and be unable to keep one, or have worked where one works no more.
    is_past = bool(CUES.cue("past").search(now)) and not former
    # A note has no form that we know, so any of its words may have a role: "billing depends on auth".
    named = tuple(word.term for word in words if kind == "note" or _has_a_role(word))
    order = named if len(named) > 1 else ()
    # "I like tea and dislike coffee" has the same words as its opposite.
    stances = tuple(word.term for word in words) if CUES.cue("second_stance").search(now) else None
    about = (kind == "preference", is_past, order, terms | {word.term for word in words_in(now)})
    return Reading(
        words=words,
        order=order,
        former=former,
        topic=slot[0] if slot else about if terms else text,
        value=slot[1] if slot else stances,
        is_slot=bool(slot),
        negated=negated,
        is_past=is_past,
        changes=changes,
        retires=retires,
        is_safety=is_safety,
    )


@cache
def listed(name: str) -> frozenset[str]:
    """The terms of a list of words in the language files."""
    return frozenset(shared_term(stem(word)) for word in CUES.words(name) | LANGUAGES.words(name))


@cache
def group_of() -> dict[str, str]:
    """For each alternative's term, the name of its group."""
    return {stem(word): group[0] for group in CUES.groups("alternatives") for word in group[1:]}


def _has_a_role(word: Word) -> bool:
    return word.is_name or word.term in group_of() or is_number(word.term) or word.term[0] == "["


def _last_word(text: str) -> tuple[Word, ...]:
    """In "I love reading" a light word is the object."""
    words = [
        Word(term, word, False, False) for _, word, term in pieces_of(text) if word not in LANGUAGES.words("stop_words")
    ]
    return tuple(words[-1:])


def _is_negated(text: str, terms: frozenset[str]) -> bool:
    """Whether it is against its object. An allergy is, and the end of one is not."""
    if CUES.cue("double_negation").search(text):
        return False
    clauses = re.split(r",| and | but ", text)
    first = next((clause for clause in clauses if any(words_in(clause))), text)
    return stem("allergy") in terms or bool(CUES.cue("negation").search(first))


def _without_the_former(text: str) -> tuple[str, frozenset[str]]:
    for pattern in CUES.patterns("former"):
        if (match := pattern.search(text)) and (CUES.cue("change").search(text) or "route" not in pattern.groupindex):
            lead = CUES.cue("negation").sub("", text[match.start() : match.start("old")])
            rest = f"{text[: match.start()]}{lead} {text[match.end('old') :]}"
            return rest, frozenset(word.term for word in words_in(match["old"]))
    return text, frozenset()


def _slot(text: str) -> tuple[Hashable, Hashable] | None:
    """What a statement sets, and to what."""
    for slot in _SLOTS:
        for pattern in CUES.patterns(f"slot_{slot}"):
            if not (match := pattern.match(text)) or (
                slot in ("home", "workplace") and not _may_be_a_place(match["value"])
            ):
                continue
            value = frozenset(word.term for word in words_in(match["value"])) or match["value"].lower()
            if slot != "attribute":
                return slot, value
            of = frozenset(word.term for word in words_in(match["of"]))
            if of and of.isdisjoint(listed("several_of")):
                return ("attribute", of), value
    return None


def _contact(text: str, *, is_rule: bool) -> tuple[Contact, Hashable] | None:
    """A rule may be for anything, as in "send invoices to …". Any other statement must be only about the value."""
    values = set(_CONTACT.findall(text))
    if len(values) != 1 or CUES.cue("one_more_contact").search(text) or CUES.cue("past").search(text):
        return None
    ((value, type_),), names, verbs = values, listed("contact_names"), listed("contact_verbs")
    said = {shared_term(term) for _, _, term in pieces_of(text)}
    purposes = frozenset(word.term for word in words_in(text)) - {value} - names - verbs - listed("contact_words")
    if is_rule and not said.isdisjoint(names | verbs):
        return Contact(type_, purposes - listed("contact_places"), is_rule=True), value
    if not is_rule and not said.isdisjoint(names) and purposes <= listed("contact_places"):
        return Contact(type_, purposes, is_rule=False), value
    return None


def _alternative(terms: frozenset[str], kind: str) -> tuple[Hashable, Hashable] | None:
    """As `_slot`, for a statement that picks one of a few values, or a number of which there is only one."""
    groups = group_of()
    picked = [term for term in terms if term in groups and groups[term] not in CUES.words("open_alternatives")]
    if len(picked) == 1:
        group, rest = groups[picked[0]], terms - {picked[0], stem(groups[picked[0]])}
        if group not in CUES.words("settings"):
            return (group, rest), picked[0]
        if kind == "rule" or stem("reply") in rest:
            rest -= listed("setting_words")
            return (group, rest) if rest else group, picked[0]
    numbers = frozenset(filter(is_number, terms))
    if len(numbers) == 1 and not terms.isdisjoint(listed("single_numbers")):
        return ("number", terms - numbers), numbers
    return None


def _may_be_a_place(name: str) -> bool:
    """One can move to Linux, or live near the office."""
    if is_latin(name):
        return name.lower() not in LEXICON.words("chat_words") | LEXICON.words("not_people")
    return not CUES.cue("lodging").search(name) and all(
        chinese.tag(word) in ("ns", "nrt", "nr") or word in "省市县区" for word in chinese.words(name)
    )


@dataclass(frozen=True)
class Parsed:
    """A stored statement with its reading."""

    record: Record
    reading: Reading

    @classmethod
    def of(cls, record: Record) -> "Parsed":
        return cls(record, read(record.content.text.text, record.content.kind))

    @property
    def text(self) -> str:
        return self.record.content.text.text

    @property
    def retires(self) -> bool:
        return self.reading.retires or self.record.content.attributes.retires

    @property
    def says(self) -> Hashable:
        return self.reading.topic, self.reading.negated, self.reading.value, self.retires
