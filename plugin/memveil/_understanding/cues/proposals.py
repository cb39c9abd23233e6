"""What a closer reading proposes, and the check of it against its source. Both readers end here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memveil._text.scripts import normalise_punctuation, plain
from memveil._text.words import words_in
from memveil._understanding.cues import CUES
from memveil._understanding.cues.claims import as_claim, extract, stated_parts
from memveil._understanding.cues.reading import listed, read
from memveil._understanding.protocols import KINDS, Claim, Exchange, Finding, KnownFact, Redact, Relation
from memveil_redaction import Redacted
from memveil_retention._interface.records import FactAttributes

Operation = Literal["add", "update", "confirm", "retire"]

LONGEST_TEXT = 400


@dataclass(frozen=True)
class Proposal:
    """`text` is the extractor's own wording, if it has one. It has not passed the redactor."""

    operation: Operation
    said: Exchange
    quote: str = field(repr=False)
    kind: str
    text: str = field(default="", repr=False)
    fact: KnownFact | None = None


def grounded(proposals: Sequence[Proposal | None], redact: Redact) -> list[Finding | None]:
    wordings = iter(redact([each.text for each in proposals if each and each.text]))
    return [_check(each, next(wordings) if each.text else None) if each else None for each in proposals]


def is_a_yes(said: Exchange) -> bool:
    agreement = CUES.cue("agreement", r"(?:{}\W*)+")
    return bool(said.after and agreement.fullmatch(said.entry.content.text.text.strip()[:80]))


def _check(proposal: Proposal, wording: Redacted | None) -> Finding | None:
    """None unless the user stated the quote. `wording` is the redacted `text`; the quote stands in for one that
    says more than its source, or the opposite."""
    said, entry = proposal.said, proposal.said.entry
    pattern = r"\s*".join(map(re.escape, normalise_punctuation(proposal.quote).strip(" .!?。,\n").split()))
    match = re.search(pattern, stated_parts(entry.content.text), re.IGNORECASE) if pattern else None
    if not match or len(match[0]) > LONGEST_TEXT or (proposal.operation != "add" and not proposal.fact):
        return None
    quote = entry.content.text.slice(*_whole_clauses(normalise_punctuation(entry.content.text.text), *match.span()))
    retires = proposal.operation == "retire"
    relation = Relation.SAME if proposal.operation == "confirm" else Relation.REPLACES
    about = (proposal.fact, relation) if proposal.fact else None
    leaned_on = said.after if is_a_yes(said) else proposal.fact and proposal.fact.wording.record
    if is_a_yes(said) and not proposal.kind and not (wording and extract(wording)):
        return None  # a yes to "Do you want more?"
    if wording and not retires:
        for others in [[], *([[leaned_on]] if leaned_on else [])]:
            grounds = Redacted.lines([quote, *(other.content.text for other in others)])
            if _is_supported(text := wording.refer(grounds.placeholders), quote, grounds, is_assent=is_a_yes(said)):
                sources = [entry.id, *(s for other in others for s in other.header.sources or [other.id])]
                return Finding(entry, _claim(text, proposal.kind), FactAttributes(quote=quote), sources, about)
    if is_a_yes(said) or not read(quote.text, "").terms:
        return None
    return Finding(entry, _claim(quote, proposal.kind), FactAttributes(retires=retires), [entry.id], about)


def _whole_clauses(text: str, start: int, end: int) -> tuple[int, int]:
    """So that "like olives" can't be cut out of "I don't like olives", nor a placeholder in two."""
    before = re.search(r"[^.!?。,;:\n]{0,100}\Z", text[max(start - 100, 0) : start])
    after = re.match(r"[^.!?。,;\n]{0,100}", text[end:])
    return start - len(before[0].lstrip() if before else ""), end + len(after[0].rstrip() if after else "")


def _is_supported(text: Redacted, quote: Redacted, grounds: Redacted, *, is_assent: bool) -> bool:
    ours, theirs = read(text.text, ""), read(quote.text, "")
    used, known = ({word.term for word in words_in(plain(each.text))} for each in (text, grounds))
    is_faithful = is_assent or (ours.negated == theirs.negated and not ours.terms.isdisjoint(theirs.terms))
    is_faithful &= theirs.terms & listed("relations") <= ours.terms  # "my cousin keeps bees" is not the user's
    return bool(ours.terms) and len(text.text) <= LONGEST_TEXT and used <= known and is_faithful


def _claim(text: Redacted, kind: str) -> Claim:
    by_cues = as_claim(text).kind
    return Claim(text, by_cues if by_cues != "note" or kind not in KINDS else kind, frozenset())
