"""Finds in the user's live messages the words that are to be kept. Pure."""

import re
from collections.abc import Callable, Sequence

from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import last_sentence, sentences
from memveil._text.terms import terms_in
from memveil._understanding.cues import CUES
from memveil._understanding.cues.claims import asked_to_keep
from memveil._understanding.protocols import LiveMessage, Quote
from memveil_redaction import Span

_MOST_SENTENCES = 3
_KEPT_TYPES = ("EMAIL", "PHONE", "ADDRESS")


def find_quote(said: Sequence[LiveMessage], quoted: str) -> Quote | None:
    """The user's own words for what a model quotes: just those, or else the fewest sentences that hold them all."""
    terms, is_asked_for = set(terms_in(quoted)), bool(said and asked_to_keep(said[-1].text))
    for id_, text in reversed(said) if terms else ():
        verbatim = re.search(
            re.escape(normalise_punctuation(quoted).strip(" .!。")), normalise_punctuation(text), re.IGNORECASE
        )
        places = [*sentences(text)]
        runs = (
            (first[0], last[1])
            for count in range(_MOST_SENTENCES)
            for first, last in zip(places, places[count:], strict=False)
        )
        for start, end in [verbatim.span()] if verbatim else runs:
            if terms <= set(terms_in(words := text[start:end].strip())):
                return Quote(words, words, text, id_, is_asked_for)
    return None


def pointed_at(said: Sequence[LiveMessage], find: Callable[[str], Sequence[Span]]) -> Quote | None:
    """For "remember my address" in the last message, with no address in it: the user's own, from an earlier one."""
    for asked in map(normalise_punctuation, asked_to_keep(said[-1].text) if said else ()):
        for type_ in _KEPT_TYPES if CUES.cue("only_names_a_value").fullmatch(asked) else ():
            if (name := CUES.cue(f"own_{type_.lower()}").match(asked)) and (found := _latest(type_, said, find)):
                message, value = found
                return Quote(f"{name[0]}: {value}", value, message.text, message.id, is_asked_for=True)
    return None


def _latest(
    type_: str, said: Sequence[LiveMessage], find: Callable[[str], Sequence[Span]]
) -> tuple[LiveMessage, str] | None:
    for message in reversed(said):
        for span in (span for span in reversed(find(message.text)) if span.type == type_):
            before = last_sentence(message.text[: span.start + 1])
            if not CUES.cue("someone_elses").search(before):
                return message, message.text[span.start : span.end]
    return None
