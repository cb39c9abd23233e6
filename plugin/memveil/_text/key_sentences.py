"""Picks the sentences that best stand for a conversation. Pure."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memveil._text.sentences import sentences
from memveil._text.terms import terms_in

_LONGEST = 240  # characters of a sentence
_READ = 1500  # characters of each message
_WEIGHTS = {"user": 1.0, "assistant": 0.6, "relayed": 0.5}


class Pick(NamedTuple):
    message: int
    start: int
    end: int


def key_sentences(messages: Sequence[tuple[str, str]], most: int) -> list[Pick]:
    """From (role, text) pairs: the user's opening, then each time the sentence that adds the most new words."""
    candidates = {
        Pick(index, end - len(text[start:end].lstrip()), end): terms
        for index, (role, text) in enumerate(messages)
        if role in _WEIGHTS
        for start, end in sentences(text[:_READ], with_marks=True, longest=_LONGEST)
        if len(terms := set(terms_in(text[start:end]))) > 1 and not text.startswith('{"tool"', start)
    }
    unsaid = Counter(term for terms in candidates.values() for term in terms)

    def gain(pick: Pick) -> float:
        terms, is_last = candidates[pick], pick.message >= len(messages) - 2
        worth = sum(unsaid[term] ** 0.5 for term in terms) / len(terms) ** 0.5
        return float(worth * _WEIGHTS[messages[pick.message][0]] * (1.5 if is_last else 1))

    picks = [pick for pick in candidates if messages[pick.message][0] == "user"][:1]
    while candidates and len(picks) <= most:
        for term in candidates.pop(picks[-1], ()) if picks else ():
            del unsaid[term]
        if len(picks) == most or not candidates or not gain(best := max(candidates, key=gain)):
            break
        picks.append(best)
    return sorted(picks)
