"""What a user asks for in the chat: to forget something, or everything. Only their own words count."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from langchain_core.messages import BaseMessage
from langgraph.types import interrupt

from memveil._facts.extract import normalise_punctuation, own_words
from memveil._graph.runs import Runs
from memveil._graph.turns import turn_start, users_words
from memveil._journal.messages import role_of, text_of
from memveil._languages import CUES
from memveil._recall.terms import terms_in
from memveil_retention import Receipt

if TYPE_CHECKING:
    from memveil_retention._store import Store

_CLAUSE = re.compile(r"(?:[^.!?。;,\n]|\.(?=\w))+")
_LONGEST_REQUEST = 1000
_LONGEST_YES = 40
_APPROVAL = {"type": "approve"}


def asks_to_erase(messages: Sequence[BaseMessage]) -> bool:
    """A whole clause asks for it, and no other takes it back or makes an exception; or it was offered and accepted.

    A bare "delete everything" may be about a folder or a cart, so the other clauses must be about nothing else.
    """
    clauses = _clauses(messages)
    asking = [clause for clause in clauses if CUES.cue("erase_request").fullmatch(clause)]
    others = [clause for clause in clauses if clause not in asking and not CUES.cue("stop_request").search(clause)]
    if not asking:
        return _accepts_an_offer(messages)
    if any(CUES.cue("erase_reservation").match(clause) for clause in others):
        return False
    return any(map(CUES.cue("about_memory").search, asking)) or all(map(CUES.cue("pleasantry").fullmatch, others))


def asks_to_forget(messages: Sequence[BaseMessage], what: str) -> bool:
    """A clause asks to forget something. With a verb that may be about anything, it must also name `what`."""
    terms = set(terms_in(what))
    for clause in (each for each in _clauses(messages) if not CUES.cue("forget_idiom").fullmatch(each)):
        if CUES.cue("forget_request").search(clause):
            return True
        if (named := CUES.cue("delete_request").search(clause)) and terms.intersection(terms_in(named[0])):
            return True
    return False


def _accepts_an_offer(messages: Sequence[BaseMessage]) -> bool:
    start = turn_start(messages)
    before = text_of(messages[start - 1]) if start and role_of(messages[start - 1]) == "assistant" else ""
    return bool(CUES.cue("erase_offer").search(normalise_punctuation(before[-_LONGEST_REQUEST:]))) and is_yes(
        users_words(messages)
    )


def _clauses(messages: Sequence[BaseMessage]) -> list[str]:
    text = own_words(users_words(messages)[:_LONGEST_REQUEST].strip())
    clauses = (re.sub(r"^\W+|\W+$", "", clause) for clause in _CLAUSE.findall(text))
    return [] if CUES.cue("not_meant").search(text) else [clause for clause in clauses if clause]


def is_yes(answer: object) -> bool:
    """True, words for yes and nothing else, or an approval as `HumanInTheLoopMiddleware` takes it. All else is no."""
    if isinstance(answer, Mapping):
        decisions = answer.get("decisions", [answer])
        return isinstance(decisions, list) and bool(decisions) and all(each == _APPROVAL for each in decisions)
    if not isinstance(answer, str) or len(answer) > _LONGEST_YES:
        return answer is True
    return bool(CUES.cue("assent", r"(?:{}[\s,.!~。、]*)+").fullmatch(normalise_punctuation(answer).strip()))


def erase_if_confirmed(store: Store, runs: Runs, messages: Sequence[BaseMessage]) -> tuple[str, Receipt | None]:
    """Ask through `interrupt`, erase, and return what to tell the user, in their language."""
    say = CUES.phrases(users_words(messages))
    if not is_yes(interrupt({"memveil": "erase", "question": say["erase_question"]})):
        return say["erase_declined"], None
    run = runs.current()
    stop = any(CUES.cue("stop_request").search(clause) for clause in _clauses(messages))
    receipt = store.erasure.erase(runs.subject(run), run.user, stop=stop)
    told = say["erased" if receipt.complete else "partly_erased"]
    return told.format(count=sum(receipt.deleted.values()), at=f"{receipt.at:%Y-%m-%d %H:%M %Z}"), receipt
