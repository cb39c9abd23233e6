"""Masked values that the user has just said again. Looking them up stores nothing."""

from collections.abc import Iterable, Sequence

from memveil._settings import Settings
from memveil_redaction._interface.language import Normalised
from memveil_redaction._interface.redacting import Engine, Placeholder, PlaceholderMap, merge
from memveil_retention._interface.records import RecordCache


def names_in(text: str, placeholders: PlaceholderMap) -> dict[Placeholder, str]:
    """How to show each known name that the text mentions. No detector runs: its words are looked up."""
    text = Normalised(text).text
    shown: dict[Placeholder, str] = {}
    for span in merge(placeholders.find(text), lambda _: 0):
        name = text[span.start : span.end]
        candidates = placeholders.candidates(name)
        for each in candidates:  # a part that several people share matches each, and keeps them apart
            shown.setdefault(each, name if len(candidates) == 1 else f"{name} (person {each.number})")
        if exact := placeholders.exactly("PERSON", name):
            shown[exact] = name
    return shown


def other_values_in(text: str, placeholders: PlaceholderMap, redactor: Engine) -> dict[Placeholder, str]:
    """The same for addresses, phones and the like, which the patterns find."""
    values = ((span.type, text[span.start : span.end]) for span in redactor.find_without_models(text))
    return {known: value for type_, value in values if (known := placeholders.exactly(type_, value))}


_RECENT = 20_000  # characters of the user's live messages in which a value counts as said again


def said_again(
    cache: RecordCache, wanted: Iterable[Placeholder], said: Sequence[str], settings: Settings
) -> dict[Placeholder, str]:
    """`said` holds the texts of the user's live messages, oldest first."""
    types, placeholders, room = {each.type for each in wanted}, cache.values.placeholders, _RECENT
    found = names_in("\n".join(said)[-_RECENT:], placeholders) if "PERSON" in types else {}
    for text in reversed(said if types - {"PERSON"} else ()):
        found = other_values_in(text[-room:], placeholders, settings.redactor) | found
        if (room := room - len(text) - 1) <= 0:
            break
    return found
