"""Facts read as a profile, and as a timeline."""

from collections.abc import Mapping, Sequence
from datetime import date

from memveil._facts.likeness import Similarity
from memveil._facts.merge import FactHistory
from memveil._facts.reading import plain, words_in
from memveil._languages import CUES
from memveil._languages.dates import period_in
from memveil._results import Fact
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
    terms = {slot: {word.term for word in words_in(plain(text))} for slot, text in slots.items()}
    filled: dict[str, dict[str, list[Fact]]] = {topic: {name: [] for name in group} for topic, group in topics.items()}
    for fact in facts if slots else ():
        reading = fact.wording.reading
        about = {*reading.terms, *(word.term for word in words_in(reading.slot_name))}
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
        period = period_in(text, said, ahead=not CUES.cue("happened").search(text))
        if fact.holds.voice[1]:
            events.append((said.date(), fact.fact))
        elif period and not fact.until and (period.is_on_calendar or CUES.cue("happened").search(text)):
            events.append((period.start.date(), fact.fact))
    return sorted(events, key=lambda event: event[0])
