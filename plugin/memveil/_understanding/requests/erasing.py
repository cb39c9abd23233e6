"""What a user asks for in the chat: to forget something, or everything."""

import re

from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import clauses
from memveil._text.terms import terms_in
from memveil._understanding.requests import RULES
from memveil._understanding.requests.own_words import own_words

_LONGEST_REQUEST = 1000
_LONGEST_YES = 40


def asks_to_erase(words: str, reply_before: str) -> bool:
    """A whole clause asks for it, and no other takes it back or makes an exception; or it was offered and accepted.

    A bare "delete everything" may be about a folder or a cart, so the other clauses must be about nothing else.
    """
    own = _own_clauses(words)
    asking = [clause for clause in own if RULES.cue("erase_request").fullmatch(clause)]
    others = [clause for clause in own if clause not in asking and not RULES.cue("stop_request").search(clause)]
    if not asking:
        offer = normalise_punctuation(reply_before[-_LONGEST_REQUEST:])
        return bool(RULES.cue("erase_offer").search(offer)) and is_assent(words)
    if any(RULES.cue("erase_reservation").match(clause) for clause in others):
        return False
    return any(map(RULES.cue("about_memory").search, asking)) or all(map(RULES.cue("pleasantry").fullmatch, others))


def asks_to_forget(words: str, what: str) -> bool:
    """A clause asks to forget something. With a verb that may be about anything, it must also name `what`."""
    terms = set(terms_in(what))
    for clause in (each for each in _own_clauses(words) if not RULES.cue("forget_idiom").fullmatch(each)):
        if RULES.cue("forget_request").search(clause):
            return True
        if (named := RULES.cue("delete_request").search(clause)) and terms.intersection(terms_in(named[0])):
            return True
    return False


def without_requests(text: str) -> str:
    """At the same offsets. To ask that something be forgotten must not make a note of it."""
    for clause in clauses(text[:_LONGEST_REQUEST]):
        if RULES.cue("forget_request").search(normalise_punctuation(clause).lower()):
            text = text.replace(clause, " " * len(clause), 1)
    return text


def asks_to_stop(words: str) -> bool:
    return any(map(RULES.cue("stop_request").search, _own_clauses(words)))


def is_assent(words: str) -> bool:
    """Words for yes, and nothing else."""
    yes = RULES.cue("assent", r"(?:{}[\s,.!~。、]*)+")
    return len(words) <= _LONGEST_YES and bool(yes.fullmatch(normalise_punctuation(words).strip().lstrip("¡").lower()))


def _own_clauses(words: str) -> list[str]:
    text = own_words(words[:_LONGEST_REQUEST].strip())
    bare = (re.sub(r"^\W+|\W+$", "", clause).lower() for clause in clauses(text))
    return [] if RULES.cue("not_meant").search(text) else [clause for clause in bare if clause]
