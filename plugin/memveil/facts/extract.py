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
    text = _own_words(message.text)
    found = [each for sentence in _SENTENCE.finditer(text) for each in _in_sentence(text, *sentence.span())]
    kinds = {each.kind for each in found}
    # "Summarise this, keep it short" sets no rule. "I run a shop. Keep it short" does.
    manner_counts = "request" not in kinds or not kinds.isdisjoint(KINDS)
    return [
        _claim(message, replace(each, kind="rule") if each.kind == "manner" else each)
        for each in found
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


def _own_words(text: str) -> str:
    text = narrow(text)
    if pasted := CUES.cue("pasted_after").search(text):
        text = text[: pasted.end()]
    return _NOT_THEIR_WORDS.sub(lambda m: m[0] if m[0] == text.strip() and m[0][0] == '"' else "~" * len(m[0]), text)


def _clauses(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each clause of a sentence, less the words that only open it."""
    breaks = CUES.cue("clause_break", r"{}|;|,(?!\d{3})").finditer(text, start, end)
    for stop, resume in [*(match.span() for match in breaks), (end, end)]:
        opener = CUES.cue("opener", f"(?:{{}}|{_BULLET})*").match(text, start, stop)
        first, last = opener.end() if opener else start, start + len(text[start:stop].rstrip(' \t\r"'))
        if first < last:
            yield first, last
        start = resume


def _in_sentence(text: str, start: int, end: int) -> list[_Found]:
    if CUES.cue("not_meant").search(text, start, end):
        return []
    found: list[_Found] = []
    scene: int | None = None  # where a leading "when I travel" or "from now on" began
    mode = ""  # "rule" after "from now on", and "note" after "remember": they hold to the sentence's end
    for first, last in _clauses(text, start, end):
        if asked := CUES.cue("asked_to_keep").match(text, first, last):
            mode, first, last = "note", asked.end(), last - (text[last - 1] == "?" and " you " in asked[0])
        standing = CUES.cue("standing").match(text, first, last)
        mode = "rule" if standing else mode
        clause = text[standing.end() if standing else first : last]
        kind = _kind(clause)
        if not clause or (not kind and not found and CUES.cue("condition").match(clause)):
            scene = first if scene is None else scene
            continue
        if kind in ("question", "passing") or (kind == "request" and not mode):
            found.append(_Found(first, last, "request"))
        elif not kind and not standing and not asked and found and _goes_on(clause, found[-1]):
            found[-1] = _extend(text, found[-1], last)
        elif (kind and kind != "request") or asked or standing or (mode and (scene is not None or not found or kind)):
            kind = kind if kind in KINDS else "rule" if mode and kind else mode or kind
            begin = first if scene is None or CUES.cue("standing").fullmatch(text, scene, first) else scene
            for_a_name = kind == "preference" and bool(CUES.cue("taste_for_a_name").search(clause))
            asked_for = kind == "rule" or mode == "note"
            found.append(_Found(begin, last, kind, last if asked_for or for_a_name else 0, not asked_for))
        else:
            found.append(_Found(first, last, "other"))
        scene = None
    return found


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
