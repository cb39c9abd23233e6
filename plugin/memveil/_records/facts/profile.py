"""Facts read as a profile, and as a timeline."""

from collections.abc import Mapping, Sequence
from datetime import date

from memveil._models.similarity import Similarity
from memveil._records.facts.history import FactHistory
from memveil._results import Fact
from memveil._text.dates import period_in
from memveil._text.scripts import plain
from memveil._text.words import fingerprints_in
from memveil_redaction import InputError

Topics = Mapping[str, Sequence[str] | Mapping[str, str]]

_FITS = 0.3
_FOR_A_SHARED_WORD = 0.25


def profile(facts: Sequence[FactHistory], topics: Topics, similarity: Similarity) -> dict[str, dict[str, list[Fact]]]:
    """Each fact goes to the one subtopic that is nearest in words and meaning, if any is near."""
    groups = topics.values() if isinstance(topics, Mapping) else [""]
    if any(isinstance(group, str) or not all(isinstance(name, str) for name in group) for group in groups):
        raise InputError("profile() takes topics with their subtopics, as in {'food': ['allergies', 'cuisine']}.")
    slots = {
        (topic, name): f"{name} {group[name] if isinstance(group, Mapping) else ''}".replace("_", " ").strip()
        for topic, group in topics.items()
        for name in group
    }
    terms = {slot: fingerprints_in(text) for slot, text in slots.items()}
    filled: dict[str, dict[str, list[Fact]]] = {topic: {name: [] for name in group} for topic, group in topics.items()}
    for fact in facts if slots else ():
        about = fact.wording.traits.terms | fingerprints_in(fact.wording.traits.slot or "")
        fits = {
            slot: max(similarity(fact.wording.text, each) for each in (text, f"{slot[0]}: {text}"))
            + _FOR_A_SHARED_WORD * bool(terms[slot] & about)
            for slot, text in slots.items()
        }
        if fits[best := max(fits, key=fits.__getitem__)] >= _FITS:
            filled[best[0]][best[1]].append(fact.fact)
    return filled


def timeline(facts: Sequence[FactHistory]) -> list[tuple[date, Fact]]:
    """The facts that name a date, each under the first day of it."""
    events = []
    for fact in facts:
        text, said = plain(fact.wording.text), fact.wording.record.header.at
        period = period_in(text, said, ahead=not fact.wording.traits.has_happened)
        if fact.holds.voice[1]:
            events.append((said.date(), fact.fact))
        elif period and not fact.until and (period.is_on_calendar or fact.wording.traits.has_happened):
            events.append((period.start.date(), fact.fact))
    return sorted(events, key=lambda event: event[0])
