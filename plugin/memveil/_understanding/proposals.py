"""What `model=` proposes, and the check of it against its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from memveil._text.scripts import normalise_punctuation
from memveil._text.words import is_negated, terms_with_meaning, values_in, words_in
from memveil._understanding.learned.judge import odds_of
from memveil._understanding.protocols import KINDS, Claim, Exchange, Finding, Reader, Redact, Relation, Said, Stated
from memveil_redaction import Redacted

Operation = Literal["add", "update", "confirm", "retire"]

LONGEST_TEXT = 400
_SAYS_THE_SAME = 0.2  # by the learned judge
_RELATIONS = {"confirm": Relation.SAME, "update": Relation.REPLACES, "retire": Relation.ENDS}


@dataclass(frozen=True)
class Proposal:
    """`text` is the model's own wording, if it has one. It has not passed the redactor."""

    operation: Operation
    said: Exchange
    quote: str = field(repr=False)
    kind: str
    text: str = field(default="", repr=False)
    fact: Stated | None = None


def grounded(proposals: Sequence[Proposal | None], reader: Reader, redact: Redact) -> list[Finding | None]:
    wordings = iter(redact([each.text for each in proposals if each and each.text]))
    return [_check(each, next(wordings) if each.text else None, reader) if each else None for each in proposals]


def _check(proposal: Proposal, wording: Redacted | None, reader: Reader) -> Finding | None:
    """None unless the user stated the quote. The quote stands in for a wording that its sources do not bear out."""
    entry = proposal.said.entry
    pattern = r"\s*".join(map(re.escape, normalise_punctuation(proposal.quote).strip(" .!?。,\n").split()))
    match = re.search(pattern, reader.stated_parts(entry.content.text), re.IGNORECASE) if pattern else None
    if not match or len(match[0]) > LONGEST_TEXT or (proposal.operation != "add" and not proposal.fact):
        return None
    quote = entry.content.text.slice(*_whole_clauses(normalise_punctuation(entry.content.text.text), *match.span()))
    about = (proposal.fact, _RELATIONS[proposal.operation]) if proposal.fact else None

    def claim_for(text: Redacted, **traits: bool) -> Claim:
        claim = reader.as_claim(text, entry.header.at)
        kind = claim.kind if claim.kind != "note" or proposal.kind not in KINDS else proposal.kind
        found = replace(claim.traits, **traits)  # type: ignore[arg-type]
        return replace(claim, kind=kind, traits=found, keep=frozenset(), contacts=frozenset())

    if wording and proposal.operation != "retire":
        borrowed = _borrowed(wording, quote, proposal)
        grounds = Redacted.lines([quote, *(each.text for each in borrowed)])
        if _is_borne_out(text := wording.refer(grounds.placeholders), quote, grounds):
            sources = tuple(dict.fromkeys(each.id for each in borrowed))
            return Finding(entry, replace(claim_for(text, is_reworded=True), quote=quote, borrows_from=sources), about)
    if reader.is_assent(quote.text) or not terms_with_meaning(quote.text):
        return None
    return Finding(entry, claim_for(quote, tells_of_an_end=proposal.operation == "retire"), about)


def _borrowed(wording: Redacted, quote: Redacted, proposal: Proposal) -> list[Said]:
    """The earlier turns whose words it has taken. It must be forgotten with them."""
    earlier = [each for each in proposal.said.before if each]
    if proposal.fact:
        record = proposal.fact.record
        earlier += (Said(id_, record.content.text) for id_ in record.header.sources or [record.id])
    added = terms_with_meaning(wording.text) - terms_with_meaning(quote.text)
    return [
        each for each in earlier if added & terms_with_meaning(each.text.text) and each.id != proposal.said.entry.id
    ]


def _is_borne_out(text: Redacted, quote: Redacted, grounds: Redacted) -> bool:
    """It may use words of its own, but no value, number or name. Nor may it turn the quote around."""
    used, known = (terms_with_meaning(each.text) for each in (text, grounds))
    names = {word.term for word in words_in(text.text) if word.is_name}
    adds = values_in(text.text) - values_in(grounds.text) or names - {word.term for word in words_in(grounds.text)}
    is_turned = is_negated(text.text) != is_negated(quote.text) and (
        used <= terms_with_meaning(quote.text) or odds_of(quote.text, text.text)["same"] < _SAYS_THE_SAME
    )
    return bool(used & known) and len(text.text) <= LONGEST_TEXT and not adds and not is_turned


def _whole_clauses(text: str, start: int, end: int) -> tuple[int, int]:
    """So that "like olives" can't be cut out of "I don't like olives", nor a placeholder in two."""
    before = re.search(r"[^.!?。,;:\n]{0,100}\Z", text[max(start - 100, 0) : start])
    after = re.match(r"[^.!?。,;\n]{0,100}", text[end:])
    return start - len(before[0].lstrip() if before else ""), end + len(after[0].rstrip() if after else "")
