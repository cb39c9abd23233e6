"""Finds the words that a user asks us to keep. Pure."""

import re
from collections.abc import Callable, Iterator, Sequence

from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import last_sentence, sentences
from memveil._text.terms import terms_in
from memveil._understanding.protocols import LiveMessage, Quote
from memveil._understanding.requests import RULES
from memveil._understanding.requests.own_words import own_words
from memveil_redaction import Span

_MOST_SENTENCES = 3
_KEPT_TYPES = ("EMAIL", "PHONE", "ADDRESS")
_LONGEST = 6000  # characters of a message that are read
_CLAUSE = re.compile(r"(?:[^,;]|,(?=\d{3}))+")
_ITEM = re.compile(r"\s*(?:[*•·-]|\d{1,2}[)、]) *")
# A request covers the first value after it and those listed with that, and not one in "…, and mail it to kim@…".
_TO_THE_VALUE = re.compile(r"[^\[]*\[[^\]]*\](?:[, ]*(?:and )?\[[^\]]*\])*[^,;]*")


def asked_to_keep(message: str) -> Iterator[tuple[int, int]]:
    """Where the words stand that "remember …" is about."""
    text = own_words(message[:_LONGEST])
    before, heads_a_list = None, False
    for start, end in sentences(text):
        item = _ITEM.match(text, start, end)
        if heads_a_list := heads_a_list and bool(item):
            yield item.end() if item else start, end
        elif found := _request_in(text, start, end):
            begins, rest = found
            if text[rest:end].strip() == "" and text[:end].rstrip().endswith(":"):
                heads_a_list = True
            elif not RULES.cue("refers_back").match(text, rest, end):
                value = _TO_THE_VALUE.match(text, rest, end)
                yield rest, value.end() if value else end
            elif RULES.cue("opener", r"(?:{}|\W)*").fullmatch(text, start, begins):
                yield from filter(None, [before])
            else:
                yield start, begins - 1
        before = None if text.startswith("?", end) else (start, end)


def only_names_a_value(words: str) -> bool:
    """As "my address" does."""
    return bool(RULES.cue("only_names_a_value").fullmatch(normalise_punctuation(words)))


def asks_not_to_keep(words: str) -> bool:
    return bool(RULES.cue("not_to_keep").search(normalise_punctuation(words)))


def _request_in(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where its clause begins, and where its own words end."""
    for clause in _CLAUSE.finditer(text, start, end):
        at = opener.end() if (opener := RULES.cue("opener", r"(?:{}|\s)*").match(text, *clause.span())) else start
        polite = RULES.cue("asks_politely").match(text, at, end)
        asked = RULES.cue("asked_to_keep").match(text, polite.end() if polite else at, end)
        is_a_question = clause.end() == end and text.startswith("?", end) and not polite
        if asked and not is_a_question and not RULES.cue("not_meant").search(text, start, end):
            return clause.start(), asked.end()
    return None


def find_quote(said: Sequence[LiveMessage], quoted: str) -> Quote | None:
    """The user's own words for what a model quotes: just those, or else the fewest sentences that hold them all."""
    terms, is_asked_for = set(terms_in(quoted)), bool(said and any(asked_to_keep(said[-1].text)))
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
    last = normalise_punctuation(said[-1].text[:_LONGEST]) if said else ""
    for asked in (last[start:end] for start, end in asked_to_keep(last)):
        for type_ in _KEPT_TYPES if only_names_a_value(asked) else ():
            if (name := RULES.cue(f"own_{type_.lower()}").match(asked)) and (found := _latest(type_, said, find)):
                message, value = found
                return Quote(f"{name[0]}: {value}", value, message.text, message.id, is_asked_for=True)
    return None


def _latest(
    type_: str, said: Sequence[LiveMessage], find: Callable[[str], Sequence[Span]]
) -> tuple[LiveMessage, str] | None:
    for message in reversed(said):
        for span in (span for span in reversed(find(message.text)) if span.type == type_):
            before = last_sentence(message.text[: span.start + 1])
            if not RULES.cue("someone_elses").search(before):
                return message, message.text[span.start : span.end]
    return None
