"""The reader that needs no LLM."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import zip_longest

from memveil._text import LANGUAGES
from memveil._text.dates import end_of_validity
from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import sentences
from memveil._text.words import is_in_the_first_person
from memveil._understanding.learned.claims import claim_of, meaning_of, tags_among
from memveil._understanding.learned.reading import FACT, LONGEST, NOTE, Reading, Stretch, read
from memveil._understanding.learned.spans import corrects, is_a_fact, not_meant, notes_in, statements_in, trimmed
from memveil._understanding.protocols import BINDING, Before, Claim, Exchange, Finding, Gist, Redact, Stated
from memveil._understanding.requests import erasing, keeping
from memveil._understanding.requests.own_words import own_words
from memveil_redaction import Redacted
from memveil_retention._interface.records import Traits

_LONGEST_BORROWED = 200  # characters
_LONGEST_GIST = 1000


class LearnedReader:
    asks_to_erase = staticmethod(erasing.asks_to_erase)
    asks_to_forget = staticmethod(erasing.asks_to_forget)
    asks_to_stop = staticmethod(erasing.asks_to_stop)
    is_assent = staticmethod(erasing.is_assent)
    quote = staticmethod(keeping.find_quote)
    pointed_at = staticmethod(keeping.pointed_at)

    def claims(self, message: Redacted, before: Before, at: datetime) -> list[Claim]:
        said, replied = (each.text.text if each else "" for each in before)
        if not (reading := read(erasing.without_requests(message.text), said, replied)):
            return []
        facts = dict(_facts(message, reading, at))
        # What has a date or ends something leaves the facts in time, and can then be recalled as a note.
        lasting = [words for words, fact in facts.items() if not _is_noted_too(fact)]
        notes = [_note(message, reading, *each, before, at) for each in notes_in(reading, lasting)]
        if said and not facts and corrects(reading):
            notes = [_note(message, reading, reading.whole, reading.whole, before, at, leans=True)]
        stated = [*facts.values()]
        found = [
            *(each for each, following in zip_longest(stated, stated[1:]) if not _only_announces(each, following)),
            *notes,
        ]
        if keeping.asks_not_to_keep(message.text):
            found = [replace(e, contacts=frozenset(), traits=replace(e.traits, keeps_no_values=True)) for e in found]
        return [each for each in found if not keeping.only_names_a_value((each.quote or each.text).text)]

    def as_claim(self, text: Redacted, at: datetime) -> Claim:
        if not (reading := read(text.text)):
            return Claim(text=text, kind="note", traits=Traits())
        claim = claim_of(text, reading, reading.whole, at)
        asked = (each for place in keeping.asked_to_keep(text.text) for each in text.slice(*place).placeholders)
        is_of_the_user = reading.grade(reading.whole, FACT) + reading.grade(reading.whole, NOTE) > 0.5
        claim = claim if is_of_the_user else replace(claim, kind="note", keep=frozenset(), contacts=frozenset())
        return replace(claim, keep=claim.keep.union(asked), traits=replace(claim.traits, leans=False))

    def read_closely(self, batch: Sequence[Exchange], facts: Sequence[Stated], redact: Redact) -> list[Finding | None]:
        return []

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        return len(waiting)

    def gist(self, text: str) -> Gist:
        half = _LONGEST_GIST // 2
        if not (reading := read(text if len(text) <= _LONGEST_GIST else f"{text[:half]}\n{text[-half:]}")):
            return Gist()
        topics, each = reading.message_topics(), [*map(reading.message_flags, reading.sentences() or [reading.whole])]
        flags = {name: max(of_one[name] for of_one in each) for name in each[0]}
        is_broad, asks_for_a_reply = (topics.get(name, 0) > 0.4 for name in ("overview", "reply"))
        tags = (tag for its in (flags, *map(reading.flags, statements_in(reading))) for tag in tags_among(its))
        return Gist(topics, tuple(dict.fromkeys(tags)), is_broad, asks_for_a_reply, flags["change"] > 0.5)

    def stated_parts(self, message: Redacted) -> str:
        text, reading = own_words(message.text[:LONGEST]), read(message.text)
        blanks = [*not_meant(reading)] if reading else []
        told = [reading.place(each) for each in statements_in(reading)] if reading else []
        for start, end in (each for each in sentences(text) if text.startswith("?", each[1])):
            last_clause = max(start, text.rfind(",", start, end))
            blanks.append((max([last_clause, *(stop for first, stop in told if start <= first < end)]), end))
        kept = list(text)
        for start, end in blanks:
            kept[start:end] = "~" * len(kept[start:end])
        return "".join(kept)

    def rules(self, message: str) -> list[tuple[str, bool]]:
        found, reading = [], read(message)
        for words in (statements := statements_in(reading) if reading else []):
            if (
                reading
                and is_a_fact(reading, words, statements)
                and sum(map(reading.kinds(words).__getitem__, BINDING)) > 0.5
            ):
                rule = message[slice(*trimmed(message, *reading.place(words)))]
                found.append((rule, bool(end_of_validity(normalise_punctuation(rule), datetime.now(UTC)))))
        return found


def _facts(message: Redacted, reading: Reading, at: datetime) -> Iterator[tuple[Stretch, Claim]]:
    """What the network is sure of, and what the user asks us to remember."""
    asked = [
        each for place in keeping.asked_to_keep(message.text) if (each := reading.stretch(*place)).first < each.stop
    ]
    statements = statements_in(reading)
    found = {each: is_a_fact(reading, each, statements) for each in statements}
    for request in asked:
        inside = [each for each in found if each.first < request.stop and request.first < each.stop]
        covered = sum(min(each.stop, request.stop) - max(each.first, request.first) for each in inside)
        is_cut = any(keeping.only_names_a_value(reading.text[slice(*reading.place(each))]) for each in inside)
        if is_cut or covered < 0.7 * (request.stop - request.first):
            inside, found = [request], {each: is_sure for each, is_sure in found.items() if each not in inside}
        found |= dict.fromkeys(inside, True)
    values = frozenset(each for request in asked for each in message.slice(*reading.place(request)).placeholders)
    earlier: tuple[int, int] | None = None
    for words in sorted(each for each, is_sure in found.items() if is_sure):
        start, end = trimmed(reading.text, *reading.place(words))
        if not any(map(str.isalnum, (quote := message.slice(start, end)).text)):
            continue
        claim = claim_of(quote, reading, words, at)
        if not keeping.asks_not_to_keep(quote.text):
            claim = replace(claim, keep=claim.keep | values.intersection(quote.placeholders))
        if subject := earlier and _subject_left_out(message, earlier, start, claim):
            claim = replace(claim, text=subject + quote, quote=quote)
        # With no date that we can read, it would stay in every prompt long after its time.
        is_passing = reading.flags(words)["temporary"] > 0.7 or (claim.kind == "event" and not claim.traits.days)
        if claim.until or claim.traits.has_happened or not is_passing or any(w.first < words.stop for w in asked):
            yield words, claim
        earlier = start, end


def _subject_left_out(message: Redacted, earlier: tuple[int, int], start: int, claim: Claim) -> Redacted | None:
    """In "I live in Leeds and work at Bosch" each half may change alone, so each must read alone."""
    subject = LANGUAGES.cue("subject").match(message.text, *earlier)
    follows = message.text[earlier[1] : start].strip(" ,，") in ("", "and") and start - earlier[1] < 7
    if not subject or not follows or claim.kind in ("rule", "event") or claim.traits.is_of_another:
        return None
    has_its_own = is_in_the_first_person(claim.text.text[:3]) or LANGUAGES.cue("subject").match(claim.text.text)
    return None if has_its_own else message.slice(*subject.span())


def _only_announces(fact: Claim, following: Claim | None) -> bool:
    """As "I've moved" does before the new address."""
    is_bare = fact.traits.tells_of_a_change and fact.traits.fullness <= 1 and not fact.text.placeholders
    is_the_news = following and (following.text.placeholders or following.traits.tells_of_a_change)
    return bool(is_bare and not fact.traits.tells_of_an_end and is_the_news)


def _is_noted_too(fact: Claim) -> bool:
    return fact.traits.tells_of_an_end or bool(fact.until and fact.kind == "event")


def _note(
    message: Redacted,
    reading: Reading,
    whole: Stretch,
    words: Stretch,
    before: Before,
    at: datetime,
    *,
    leans: bool = False,
) -> Claim:
    """One that leans on the turn before takes in the question that it answers, or else the user's last words."""
    quote = message.slice(*reading.place(whole))
    claim = claim_of(quote, reading, words, at, is_a_note=True)
    claim = replace(claim, traits=replace(claim.traits, leans=True, tells_of_a_change=True)) if leans else claim
    answers = not leans and bool(before.assistant and before.assistant.text.text.rstrip().endswith(("?", "？")))
    if not claim.traits.leans or not (source := before.assistant if answers else before.user):
        return claim
    text = source.text.text
    starts = [start for start, _ in sentences(text, with_marks=True) if len(text) - start <= _LONGEST_BORROWED]
    start = starts[-1 if answers else 0] if starts else max(len(text) - _LONGEST_BORROWED, 0)
    both = Redacted.lines([source.text.slice(len(text) - len(text[start:].lstrip()), len(text)), quote])
    if not (again := read(both.text)):
        return claim
    parts = [*again.sentences(), *statements_in(again)]  # in the mean of them all, one sensitive sentence is lost
    tags = (tag for each in parts for flags in (again.flags, again.message_flags) for tag in tags_among(flags(each)))
    traits = replace(
        claim.traits, meaning=meaning_of(both.text), tags=tuple(dict.fromkeys([*claim.traits.tags, *tags]))
    )
    # A guess that the user confirms is their word. "Yes" to an offer or a choice states little, and stays a note.
    is_confirmed = answers and erasing.is_assent(message.text) and claim.kind not in ("preference", "rule")
    return replace(claim, text=both, quote=quote, traits=traits, borrows_from=(source.id,), is_a_note=not is_confirmed)
