"""Drugs, dishes, products and methods that a cue takes for a person."""

import re

from memveil_redaction._languages.lexicon import LEXICON

_HEAD = re.compile(r"(?:'s?)?[ -]([A-Za-z]+)\b")
_CAMEL = re.compile(r"([A-Z][a-z]{3,})([A-Z][a-z]{2,})")
_DETERMINER = re.compile(r"\b(?:an?|the|some)\s\Z", re.IGNORECASE)


def is_person(text: str, start: int, end: int) -> bool:
    """False when the words, or those around them, show that a supposed name is a thing's."""
    name = text[start:end].lower()
    if (
        name in LEXICON.words("not_people")
        or LEXICON.cue("language_before", r"{}\Z").search(text, max(start - 30, 0), start)
        or _is_product(text, start, end)
        or _is_drug(text, start, end)
        or _is_eponym(text, start, end)
    ):
        return False
    things = LEXICON.cue("named_things").finditer(text, max(start - 24, 0), end + 24)
    return not any(thing.start() <= start and end <= thing.end() + 2 for thing in things)


def _is_product(text: str, start: int, end: int) -> bool:
    """One word that is written as a brand, like QuickBooks and unlike McCoy, or that someone uses or migrates to."""
    word = text[start:end]
    if camel := _CAMEL.fullmatch(word):
        return all(part.lower() in LEXICON.words("common_words") for part in camel.groups())
    return " " not in word and bool(LEXICON.cue("tool_before", r"{}\Z").search(text, max(start - 30, 0), start))


def _is_drug(text: str, start: int, end: int) -> bool:
    name = text[start:end].lower()
    return " " not in name and bool(
        name in LEXICON.words("drug_names")
        or LEXICON.cue("drug_stems", r"[a-z]{3}{}\Z").search(name)
        or LEXICON.cue("drug_before", r"{}\Z").search(text, max(start - 24, 0), start)
        or LEXICON.cue("drug_after").match(text, end)
    )


def _is_eponym(text: str, start: int, end: int) -> bool:
    head = _HEAD.match(text, end)
    if not head or head[1].lower() not in LEXICON.words("eponym_heads"):
        return False
    if text[end] == "'":  # "Maria's test" is Maria's, and "Newton's law" is everyone's
        return head[1].lower() in LEXICON.words("possessive_eponym_heads")
    # "the Feynman technique", but "did Maria test it?"
    return head[1].lower() not in LEXICON.words("verb_heads") or bool(
        _DETERMINER.search(text, max(start - 5, 0), start)
    )
