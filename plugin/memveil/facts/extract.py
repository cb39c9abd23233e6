"""Finds what a user's message states, by language cues. A claim is always a quote, never a paraphrase."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memveil.languages import CUES
from memveil_redaction.redacted import Placeholder, Redacted

KINDS = ("constraint", "rule", "business", "preference", "personal", "note")  # the most important first

_LONGEST_MESSAGE = 6000  # past this a message is mostly pasted, and only its opening is the user's own
_LONGEST_CLAIM = 400
_NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|^[ \t]*>[^\n]*|"[^"\n]{12,}"|「[^」\n]{6,}」', re.DOTALL | re.MULTILINE
)
_SENTENCE = re.compile(r"(?:[^.!?。\n]|\.(?=\w)|(?<=\b[A-Z][a-z])\.|(?<=\bMrs)\.|(?<=\.\w)\.)+[?]?")
_BULLET = r"[\s\"*•·-]|\d{1,2}\) "
_ITEM = re.compile(r"[*•·-]|\d{1,2}[)、]")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Claim:
    """`keep` holds the values that the user asked us to keep; a value that is only mentioned is not among them."""

    text: Redacted
    kind: str
    keep: frozenset[Placeholder]


@dataclass(frozen=True)
class _Found:
    start: int
    end: int
    kind: str
    keep_until: int = 0  # values from `start` to here were asked for
    names_only: bool = False


def extract(message: Redacted) -> list[Claim]:
    """The preferences, constraints, rules and facts in a message. Questions and one-off requests give none."""
    message = message.slice(0, _LONGEST_MESSAGE)
    reader = _Reader(own_words(message.text))
    for sentence in _SENTENCE.finditer(reader.text):
        reader.read(*sentence.span())
    kinds = {each.kind for each in reader.found}
    # "Summarise this, keep it short" sets no rule. "I run a shop. Keep it short" does.
    manner_counts = "request" not in kinds or not kinds.isdisjoint(KINDS)
    return [
        _claim(message, replace(each, kind="rule") if each.kind == "manner" else each)
        for each in reader.found
        if each.end - each.start <= _LONGEST_CLAIM and (each.kind in KINDS or (each.kind == "manner" and manner_counts))
    ]


def as_claim(text: Redacted) -> Claim:
    """A text that the app says is a fact, whole. The cues only give its kind, and the values to keep."""
    claims = extract(text)
    kind = min((claim.kind for claim in claims), key=KINDS.index, default="note")
    return Claim(text, kind, frozenset(each for claim in claims for each in claim.keep))


def narrow(text: str) -> str:
    """The text with full-width and curly punctuation made plain, at the same offsets."""
    return re.sub("[！-～\u3000\xa0]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text.translate(_STRAIGHT))


def own_words(text: str) -> str:
    """The text less what is quoted or pasted, at the same offsets."""
    text = narrow(text)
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

    def __init__(self, text: str) -> None:
        self.text = text
        self.found: list[_Found] = []
        self._mode = ""  # "rule" after "from now on", and "note" after "remember": they hold to the sentence's end
        self._scene: int | None = None  # where a leading "when I travel" began
        self._sentence = 0

    def read(self, start: int, end: int) -> None:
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
            for first, stop in _clauses(self.text, start, end):
                self._clause(first, stop)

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
        elif not kind and not before and CUES.cue("condition").match(clause):
            self._scene = first if self._scene is None else self._scene
            return None
        elif not kind and not standing and not asked and before and _goes_on(clause, before):
            self.found[-1] = _extend(text, before, last)
        else:
            self.found.append(self._as_found(clause, kind, first, last, follows=bool(before and not asked)))
        self._scene = None
        return None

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
    if CUES.cue("passing").search(clause) or CUES.cue("empty").match(clause):
        return "passing"
    kinds = ("constraint", "rule", "manner", "preference", "business", "personal", "request")
    return next((kind for kind in kinds if CUES.cue(kind).match(clause)), "")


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
    return Claim(message.slice(found.start, found.end), found.kind, keep)
