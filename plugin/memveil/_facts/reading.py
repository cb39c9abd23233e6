"""What a statement is about and what it says of it, by its words alone."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from memveil._facts.extract import normalise_punctuation
from memveil._languages import CUES
from memveil._languages.numerals import CHINESE, number_in
from memveil._recall.terms import stem
from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import HAN, LEXICON

TAGS = ("health", "religion", "sexuality", "money")

_SLOTS = ("name", "home", "workplace", "employer", "occupation", "car", "age", "length", "attribute")
_NAME_TAGS = ("ns", "nt", "nz", "nrt")
_PIECE = re.compile(
    rf"(?P<value>\[[A-Z][A-Z0-9_]*\])|(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?)(?::00|st\b|nd\b|rd\b|th\b)?"
    rf"|(?P<han>[{HAN}]+)|[^\W_{HAN}]+[+#]*"
)
_OTHER_SCRIPT = re.compile(r"(?![\x00-\u036f\u1e00-\u1eff\uff21-\uff5a])[^\W\d_]")
_CONTACT = re.compile(r"(\[(ADDRESS|EMAIL|PHONE)_\d+\])")
_NUMERAL = rf"(?:[{CHINESE}]{{2,}}|[{CHINESE[2:]}](?=[个岁点天元块号月年人次句只位码]))"


class Word(NamedTuple):
    term: str
    written: str
    is_listed: bool  # it follows "and" or a comma, so it may be one more of a kind
    is_name: bool  # of a place, a firm or a product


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
    tags: tuple[str, ...]

    @property
    def gist(self) -> Hashable:
        return self.terms, self.negated

    @property
    def slot_name(self) -> str:
        name = self.topic[0] if type(self.topic) is tuple else self.topic
        return name if self.is_slot and isinstance(name, str) else ""

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words)


def read(text: str, kind: str) -> Reading:
    whole = plain(text)
    text = CUES.cue("temporary").sub("", whole).strip(" ,")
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
        tags=tags_of(whole),
    )


def plain(text: str) -> str:
    return normalise_punctuation(text) if text.isascii() else chinese.simplified(normalise_punctuation(text))


def is_latin(text: str) -> bool:
    """Whether it has no letter of another script. Accents, curly quotes and emoji change nothing."""
    return not _OTHER_SCRIPT.search(text)


def tags_of(text: str) -> tuple[str, ...]:
    return tuple(tag for tag in TAGS if CUES.cue(f"sensitive_{tag}").search(text))


def words_in(text: str) -> Iterator[Word]:
    """The words that carry meaning, each under the term that all its synonyms and translations share."""
    for start, written, term in _pieces(text):
        if written not in CUES.words("stop_words") and (term := _glossary().get(term, term)) not in _light():
            before = text[max(start - 16, 0) : start]
            is_name = (start > 0 and text[start].isupper()) if is_latin(written) else chinese.tag(written) in _NAME_TAGS
            yield Word(term, written, bool(CUES.cue("joined").search(before)), is_name)


@cache
def listed(name: str) -> frozenset[str]:
    """The terms of a list of words in the language files."""
    return frozenset(_glossary().get(stem(word), stem(word)) for word in CUES.words(name))


@cache
def group_of() -> dict[str, str]:
    """For each alternative's term, the name of its group."""
    return {stem(word): group[0] for group in CUES.groups("alternatives") for word in group[1:]}


def is_in_glossary(term: str) -> bool:
    return term in _glossary()


def is_light(term: str) -> bool:
    return term in _light()


def is_number(term: str) -> bool:
    return term[0].isdigit()


def _has_a_role(word: Word) -> bool:
    return word.is_name or word.term in group_of() or is_number(word.term) or word.term[0] == "["


def _last_word(text: str) -> tuple[Word, ...]:
    """In "I love reading" a light word is the object."""
    words = [Word(term, word, False, False) for _, word, term in _pieces(text) if word not in CUES.words("stop_words")]
    return tuple(words[-1:])


def _pieces(text: str) -> Iterator[tuple[int, str, str]]:
    for piece in _PIECE.finditer(text):
        if piece["han"]:
            at = piece.start()
            for index, part in enumerate(_known_chinese().split(piece[0])):
                for word in [part] if index % 2 else chinese.words(part):
                    if index % 2:
                        yield at, word, str(number_in(word) or word)
                    elif word in _glossary() or chinese.tag(word) not in CUES.words("light_tags"):
                        yield at, word, word
                    at += len(word)
        elif piece["value"] or piece["number"]:
            yield piece.start(), piece[0], (piece["number"] or piece[0]).replace(",", "")
        else:
            word = unicodedata.normalize("NFKC", piece[0]).casefold()
            yield piece.start(), word, stem(word)


@cache
def _glossary() -> dict[str, str]:
    return {stem(word): stem(group[0]) for group in CUES.groups("same_words") for word in group}


@cache
def _light() -> frozenset[str]:
    return frozenset(map(stem, CUES.words("light_words"))) - set(_glossary().values())


@cache
def _known_chinese() -> re.Pattern[str]:
    """Words that are cut out before the segmenter sees them, so that their neighbours can't change the cut."""
    contact = (word for name in ("names", "verbs", "words") for word in CUES.words(f"contact_{name}"))
    words = (word for word in [*_glossary(), *_light(), *contact] if len(word) > 1 and not word.isascii())
    return re.compile(f"({'|'.join(sorted(words, key=len, reverse=True))}|{_NUMERAL}|[不能](?=[吃喝]))")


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
    said = {_glossary().get(term, term) for _, _, term in _pieces(text)}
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
