"""Masked values that the user has just said again. Looking them up stores nothing."""

from memveil_redaction._engine import Engine
from memveil_redaction._normalise import Normalised
from memveil_redaction._placeholder_map import PlaceholderMap
from memveil_redaction._redacted import Placeholder
from memveil_redaction._span import merge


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
