"""Facts read as a profile, and as a timeline."""

from collections.abc import Mapping, Sequence
from datetime import date

from memveil._models.similarity import Similarity
from memveil._records.facts.history import FactHistory
from memveil._results import Fact
from memveil._text.words import terms_with_meaning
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
    terms = {slot: terms_with_meaning(text) for slot, text in slots.items()}
    filled: dict[str, dict[str, list[Fact]]] = {topic: {name: [] for name in group} for topic, group in topics.items()}
    for fact in facts if slots else ():
        about = fact.wording.terms | terms_with_meaning(" ".join(_main_topics(fact)))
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
        if fact.holds.voice.by_agent:
            events.append((fact.wording.record.header.at.date(), fact.fact))
        elif days := fact.wording.traits.days:
            events.append((date.fromisoformat(days[0]), fact.fact))
    return sorted(events, key=lambda event: event[0])


def _main_topics(fact: FactHistory) -> list[str]:
    return [topic for topic, weight in fact.wording.traits.topics.items() if weight > 0.5]
