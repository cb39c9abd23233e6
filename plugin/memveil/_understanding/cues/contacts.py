"""When a new address, e-mail address or phone takes an earlier one's place. Pure."""

from collections.abc import Iterable
from dataclasses import replace

from memveil._understanding.cues import CUES
from memveil._understanding.cues.reading import Contact, Parsed, Reading, read
from memveil._understanding.protocols import Claim, Stated


def supersedes(new: Reading, old: Parsed) -> bool:
    """A change of the user's own address also ends a rule that sends their things to the old one."""
    ours, theirs = new.topic, old.reading.topic
    if not isinstance(ours, Contact) or not isinstance(theirs, Contact) or ours.type != theirs.type or new.negated:
        return False
    if ours == theirs or not new.changes or old.reading.negated:
        return ours == theirs
    is_their_own = theirs.is_rule and not any(term[0] == "[" for term in theirs.purposes)
    return ours.purposes == theirs.purposes or (
        not ours.purposes and is_their_own and bool(CUES.cue("about_the_writer").search(old.text))
    )


def keeping_its_successor(claim: Claim, kept: Iterable[Stated]) -> Claim:
    """`kept` are the statements whose values the user asked us to keep. That request holds for the next value too."""
    reading = read(claim.text.text.replace("_-", "_"), claim.kind)  # its placeholders have provisional numbers
    if not any(supersedes(reading, Parsed.of(each.record)) for each in kept):
        return claim
    return replace(claim, keep=frozenset(each for each in claim.text.placeholders if each.type != "PERSON"))
