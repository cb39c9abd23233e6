"""Finds what a user's message states, by language cues. A claim is in their own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile

from memveil._text import LANGUAGES
from memveil._text.dates import period_in
from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import sentences
from memveil._understanding.cues import CUES
from memveil._understanding.protocols import BINDING, KINDS, Claim
from memveil_redaction import Redacted

_LONGEST_MESSAGE = 6000  # past this a message is mostly pasted, and only its opening is the user's own
_LONGEST_CLAIM = 400
_NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|^[ \t]*>[^\n]*|"[^"\n]{12,}"|"(?=[^"\n]*[\u3400-\u9fff])[^"\n]{6,}"|「[^」\n]{6,}」',
    re.DOTALL | re.MULTILINE,
)
_BULLET = r"[\s\"*•·-]|\d{1,2}\) "
_ITEM = re.compile(r"[*•·-]|\d{1,2}[)、]")


@dataclass(frozen=True)
class _Found:
    start: int
    end: int
    kind: str
    keep_until: int = 0  # values from `start` to here were asked for
    names_only: bool = False
    subject: tuple[int, int] | None = None  # the "I" of an earlier clause, which this one leaves out


def extract(message: Redacted) -> list[Claim]:
    """The preferences, constraints, rules and facts in a message. Questions and one-off requests give none."""
    claims = (_claim(message, each) for each in _stated(message.text))
    return [
        claim
        for claim in claims
        if not CUES.cue("only_names_a_value").fullmatch(normalise_punctuation(claim.text.text))
    ]


def asked_to_keep(message: str) -> list[str]:
    """What a live message asks us to keep, word for word."""
    return [message[each.start : each.end] for each in _stated(message) if each.keep_until and not each.names_only]


def binding_parts(message: str) -> list[str]:
    """The user's rules and constraints in a live message, word for word."""
    return [message[each.start : each.end] for each in _stated(message) if each.kind in BINDING]


def _stated(message: str) -> list[_Found]:
    reader = _Reader(message)
    kinds = {each.kind for each in reader.found}
    # "Summarise this, keep it short" sets no rule. "I run a shop. Keep it short" does.
    manner_counts = "request" not in kinds or not kinds.isdisjoint(KINDS)
    return [
        replace(each, kind="rule") if each.kind == "manner" else each
        for each in reader.found
        if each.end - each.start <= _LONGEST_CLAIM and (each.kind in KINDS or (each.kind == "manner" and manner_counts))
    ]


def undecided(message: Redacted) -> list[Redacted]:
    """The user's sentences about themselves that no cue took for a statement, and none ruled out."""
    reader, found = _Reader(message.text), []
    for start, end in reader.sentences:
        clauses = [each for each in reader.found if start <= each.start < end]
        plain = list(takewhile(lambda each: each.kind == "other", clauses))
        if plain and all(each.kind in ("other", "request") for each in clauses):
            first, last = plain[0].start, plain[-1].end
            text = reader.text[first:last]
            is_theirs = CUES.cue("about_the_user").search(text) and not CUES.cue("about_the_moment").search(text)
            if is_theirs and len(text) <= _LONGEST_CLAIM and "~~" not in text:
                found.append(message.slice(first, last))
    return found


def stated_parts(message: Redacted) -> str:
    """The message with everything blanked, at the same offsets, that is asked, supposed, quoted or pasted."""
    reader = _Reader(message.text)
    kept = ["~"] * len(reader.text)
    for start, end in reader.sentences:
        kept[start : end + 1] = reader.text[start : end + 1]
    for each in reader.found:
        if each.kind == "request" and _kind(reader.text[each.start : each.end]) == "question":
            kept[each.start : each.end] = "~" * (each.end - each.start)
    return "".join(kept)


def as_claim(text: Redacted) -> Claim:
    """A text that the app says is a fact, whole. The cues only give its kind, and the values to keep."""
    claims = extract(text)
    kind = min((claim.kind for claim in claims), key=KINDS.index, default="note")
    return Claim(text, kind, frozenset(each for claim in claims for each in claim.keep))


def own_words(text: str) -> str:
    """The text less what is quoted or pasted, at the same offsets."""
    text = normalise_punctuation(text)
    if pasted := CUES.cue("pasted_after").search(text):
        text = text[: pasted.end()]
    return _NOT_THEIR_WORDS.sub(lambda m: m[0] if m[0] == text.strip() and m[0][0] == '"' else "~" * len(m[0]), text)


def _clauses(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each clause of a sentence, less the words that only open it."""
    plain = CUES.cue("aside").sub(lambda aside: "~" * len(aside[0]), text[start:end])
    cuts = CUES.cue("clause_break", r"{}|;|,(?!\d{3})").finditer(plain)
    breaks = [(start + cut.start(), start + cut.end()) for cut in cuts]
    for stop, resume in [*breaks, (end, end)]:
        opener = CUES.cue("opener", f"(?:{{}}|{_BULLET})*").match(text, start, stop)
        first, last = opener.end() if opener else start, start + len(text[start:stop].rstrip(' \t\r"'))
        if first < last:
            yield first, last
        start = resume


class _Reader:
    """Goes through a message clause by clause, and notes what each is."""

    def __init__(self, message: str) -> None:
        self.text = own_words(message[:_LONGEST_MESSAGE])
        self.sentences: list[tuple[int, int]] = []  # those that are meant
        self.found: list[_Found] = []
        self._mode = ""  # "rule" after "from now on", and "note" after "remember": they hold to the sentence's end
        self._scene: int | None = None  # where a leading "when I travel" began
        self._sentence = 0
        for start, end in sentences(self.text):
            self._read(start, end + self.text.startswith("?", end))

    def _read(self, start: int, end: int) -> None:
        sentence = self.text[start:end].strip()
        is_item = bool(_ITEM.match(sentence))
        if not is_item:
            self._mode = ""
        self._scene, self._sentence = None, start
        last = self.found[-1] if self.found and self.found[-1].kind in KINDS else None
        heads_a_list = last and ":" in self.text[last.start : last.end].partition("\n")[0][-1:]
        if last and (
            (is_item and heads_a_list) or (CUES.cue("goes_on").match(sentence) and not sentence.endswith("?"))
        ):
            self.found[-1] = _extend(self.text, last, start + len(self.text[start:end].rstrip()))
        elif not CUES.cue("not_meant").search(sentence):
            self._read_clauses(start, end)

    def _read_clauses(self, start: int, end: int) -> None:
        self.sentences.append((start, end))
        clauses = list(_clauses(self.text, start, end))
        if clauses and self.text[end - 1] != "?" and CUES.cue("procedure").match(self.text, clauses[0][0], end):
            self.found.append(_Found(clauses[0][0], clauses[-1][1], "procedure"))  # its steps belong together
            return
        known = len(self.found)
        for first, stop in clauses:
            self._clause(first, stop)
        parts = self.found[known:]
        is_plain = parts and not any(each.keep_until or each.kind == "request" for each in parts)
        if is_plain and CUES.cue("revision").match(self.text, parts[0].start, end):
            kind = next((each.kind for each in reversed(parts) if each.kind in KINDS), "personal")
            self.found[known:] = [_Found(parts[0].start, parts[-1].end, kind)]

    def _clause(self, first: int, last: int) -> None:
        text = self.text
        if polite := CUES.cue("asks_politely").match(text, first, last):
            first, last = polite.end(), first + len(text[first:last].rstrip("?吗嗎"))
        if asked := CUES.cue("asked_to_keep").match(text, first, last):
            self._mode, first = "note", asked.end()
            if CUES.cue("refers_back").match(text, first, last) and not asked[0].rstrip().endswith(":"):
                return self._keep_the_last()
        if standing := CUES.cue("standing").match(text, first, last):
            self._mode = "rule"
        clause = text[standing.end() if standing else first : last]
        kind = _kind(clause)
        before = self.found[-1] if self.found and self.found[-1].end > self._sentence else None
        if CUES.cue("taken_back").match(clause):
            del self.found[-1:]
        elif not clause:
            return None
        elif before and before.kind != "request" and CUES.cue("leans_back").match(text, first, last):
            kind = "constraint" if CUES.cue("safety").search(clause) else before.kind
            self.found[-1] = replace(before, end=last, kind=kind)
        elif kind in ("", "request") and CUES.cue("consequence").match(clause) and self._has_a_cause(before, first):
            self.found.append(_Found(first if self._scene is None else self._scene, last, "constraint"))
        elif not kind and CUES.cue("as_a").match(clause):
            self.found.append(_Found(first, last, "constraint" if CUES.cue("safety").search(clause) else "personal"))
        elif not kind and before and (own := self._with_its_subject(clause, before)):
            self.found.append(replace(own, start=first, end=last))
        elif not kind and not before and (CUES.cue("condition").match(clause) or _is_only_a_time(clause)):
            self._scene = first if self._scene is None else self._scene
            self._mode = "rule" if _is_only_a_time(clause) else self._mode
            return None
        elif not kind and not standing and not asked and before and _goes_on(clause, before):
            self.found[-1] = _extend(text, before, last)
        else:
            self.found.append(self._as_found(clause, kind, first, last, follows=bool(before and not asked)))
            self._take_in_what_it_points_at()
        self._scene = None
        return None

    def _take_in_what_it_points_at(self) -> None:
        """ "Ship there from now on" is nothing without the address before it."""
        *earlier, rule = self.found
        if rule.kind != "rule" or not earlier:
            return
        clause = self.text[rule.start : rule.end]
        own = [each for each in earlier if each.end > self._sentence] or earlier[-1:]
        before = self.text[own[0].start : own[-1].end]
        if "[" in clause:
            leans = bool(CUES.cue("has_moved").match(before))
        else:  # what it points at is a value, or something that is no statement alone
            is_an_antecedent = "[" in before or all(each.kind == "other" and each.end > self._sentence for each in own)
            leans = is_an_antecedent and bool(CUES.cue("points_back").search(clause))
        if leans and all(each.kind != "request" for each in own):
            self.found[-len(own) - 1 :] = [replace(rule, start=own[0].start)]

    def _with_its_subject(self, clause: str, before: _Found) -> _Found | None:
        """In "I live in Leeds and work at Bosch" each half may change alone, so each is a claim."""
        subject = CUES.cue("subject", "{} ?").match(self.text, *(before.subject or (before.start, before.end)))
        kinds = ("business", "personal")
        if subject and before.kind in kinds and (kind := _kind(subject[0] + clause)) in kinds:
            return _Found(0, 0, kind, subject=subject.span())
        return None

    def _has_a_cause(self, before: _Found | None, first: int) -> bool:
        if self._scene is not None:
            return bool(CUES.cue("cause").match(self.text, self._scene))
        return bool(before and before.kind in KINDS and "so" in self.text[before.end : first])

    def _as_found(self, clause: str, kind: str, first: int, last: int, *, follows: bool) -> _Found:
        if kind in ("question", "passing"):
            return _Found(first, last, "request")
        if kind not in KINDS:
            directs = CUES.cue("directive").match(clause)
            if self._mode == "rule" and (kind == "manner" or directs):
                kind = "rule"
            elif self._mode == "note" and not follows:
                kind = "rule" if kind == "manner" else "note"
            elif not kind and CUES.cue("bare_constraint").match(clause):
                kind = "constraint"
        start = first if self._scene is None else self._scene
        asked_for = (kind == "rule" or (self._mode == "note" and not follows)) and not CUES.cue("not_to_keep").search(
            clause
        )
        for_a_name = kind == "preference" and bool(CUES.cue("taste_for_a_name").search(clause))
        return _Found(start, last, kind or "other", last if asked_for or for_a_name else 0, not asked_for)

    def _keep_the_last(self) -> None:
        """For "my phone is …, remember that"."""
        if self.found and (last := self.found[-1]).kind != "request":
            kind = last.kind if last.kind in KINDS else "note"
            self.found[-1] = replace(last, kind=kind, keep_until=last.end, names_only=False)


def _kind(clause: str) -> str:
    if clause.endswith("?") or CUES.cue("question").match(clause):
        return "question"
    limit = LANGUAGES.cue("temporary").search(clause)
    rest = (clause[: limit.start()] + clause[limit.end() :]).strip(" ,") if limit else clause
    if CUES.cue("passing").search(rest) or CUES.cue("empty").match(rest):
        return "passing"
    if CUES.cue("event").match(clause) and getattr(period_in(clause, datetime.now(UTC)), "is_on_calendar", False):
        return "event"
    if CUES.cue("own_state").match(rest) and CUES.cue("sensitive_health").search(rest):
        return "constraint"
    kinds = ("constraint", "rule", "manner", "preference", "business", "personal", "request")
    kind = next((kind for kind in kinds if CUES.cue(kind).match(rest)), "")
    # "Send my post to the office until Friday" is a rule. "Find a concert this week" is a request.
    sets_a_rule = limit and (kind == "manner" or (kind in ("", "request") and CUES.cue("for_a_while").search(clause)))
    return "rule" if sets_a_rule and (kind == "manner" or CUES.cue("directive").match(rest)) else kind


def _is_only_a_time(clause: str) -> bool:
    return bool(LANGUAGES.cue("temporary").fullmatch(clause))


def _goes_on(clause: str, last: _Found) -> bool:
    return last.kind not in ("request", "other") and bool(CUES.cue("continuation").match(clause))


def _extend(text: str, found: _Found, end: int) -> _Found:
    # The value may come after the comma, as in "remember my address, it is …", or be one of a list.
    awaited = "[" not in text[found.start : found.end] and found.kind == "note"
    listed = re.fullmatch(r"[, ]*(?:and )?\[[^\]]*\]", text[found.end : end])
    return replace(
        found, end=end, keep_until=end if found.keep_until == found.end and (awaited or listed) else found.keep_until
    )


def _claim(message: Redacted, found: _Found) -> Claim:
    asked = message.slice(found.start, found.keep_until).placeholders
    keep = frozenset(each for each in asked if each.type == "PERSON" or not found.names_only)
    quote = message.slice(found.start, found.end)
    if found.subject:
        return Claim(message.slice(*found.subject) + quote, found.kind, keep, quote)
    return Claim(quote, found.kind, keep)
