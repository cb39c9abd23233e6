"""What an app configures: the detectors, and an action for each type."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from memveil_redaction._actions import Action, actions_for
from memveil_redaction._detectors.custom import Pattern, Values
from memveil_redaction._detectors.entities import Entities
from memveil_redaction._detectors.ollama import Ollama
from memveil_redaction._detectors.presidio import Presidio
from memveil_redaction._detectors.tagger import Tagger
from memveil_redaction._engine import Engine
from memveil_redaction._errors import InputError
from memveil_redaction._finder import Finder
from memveil_redaction._redacted import Redacted
from memveil_redaction._span import Detector, Span

if TYPE_CHECKING:
    from presidio_analyzer import EntityRecognizer


class Redactor:
    """Finds personal data with patterns, an embedded tagger and, if asked, a local LLM.

        >>> Redactor().redact("Mail Maria Chen at maria@example.com").text
        'Mail [PERSON_1] at [EMAIL_1]'

    If a detector fails it raises `DetectorError`; it never returns text that was only partly checked.
    No detector finds everything: docs/redaction.md says what is missed. One instance serves many threads.

    Args:
        actions: What to do with a type: "destroy", "mask", "vault" or "keep".
        allow: Values that always stay.
        deny: Values that always go, as the type `TERM`; or a mapping from each value to its type.
        patterns: The app's own types, each with a regular expression.
        detectors: More detectors: Presidio recognizers, or objects that follow `Detector`.
        entity_model: A BERT-family model's hub name or folder, to run beside the tagger. None leaves only patterns.
        ollama: True, a model's name or an `Ollama`. The default is the model named in `MEMVEIL_OLLAMA`, if any.
    """

    def __init__(
        self,
        *,
        actions: Mapping[str, Action] | None = None,
        allow: Iterable[str] = (),
        deny: Iterable[str] | Mapping[str, str] = (),
        patterns: Mapping[str, str | re.Pattern[str]] | None = None,
        detectors: Iterable["Detector | EntityRecognizer"] = (),
        entity_model: str | os.PathLike[str] | bool | None = True,
        ollama: Ollama | str | bool | None = None,
    ) -> None:
        from memveil_redaction._detectors.patterns import NAME_RULES, PATTERNS

        if not isinstance(actions, Mapping | None) or not isinstance(patterns, Mapping | None):
            raise InputError("actions= and patterns= take a dict by type, as in actions={'EMAIL': 'vault'}.")
        if not isinstance(detectors, Iterable):
            raise InputError("detectors= takes a list. Put a single detector in brackets.")
        allow, terms = _values(allow), _values(deny)
        chosen = [*PATTERNS, *(Pattern(type_, pattern) for type_, pattern in (patterns or {}).items())]
        chosen += map(_as_detector, detectors)
        if denied := dict(deny) if isinstance(deny, Mapping) else dict.fromkeys(terms, "TERM"):
            chosen.append(Values("deny-list", denied))
        if entity_model not in (None, False):
            chosen.append(Tagger(overrules=NAME_RULES))
        if not isinstance(entity_model, bool | None):
            chosen.append(Entities(entity_model))
        if llm := as_ollama(os.environ.get("MEMVEIL_OLLAMA", "") if ollama is None else ollama):
            chosen.append(llm)
        types = {type_ for detector in chosen for type_ in detector.types}
        self._engine = Engine(
            Finder(chosen, actions_for(types, actions or {}), Values("allow", dict.fromkeys(allow, "")))
        )

    def find(self, text: str) -> list[Span]:
        """Return the spans that would be redacted: ordered, disjoint, with offsets into the text as given."""
        return self._engine.find(text)

    def redact(self, text: str) -> Redacted:
        """Return the text with placeholders, numbered from 1 for each type. JSON stays valid JSON."""
        return self._engine.redact(text)


def engine_of(redactor: Redactor) -> Engine:
    if not isinstance(redactor, Redactor):
        raise InputError("redactor= takes a Redactor. Give it your own detectors with Redactor(detectors=[…]).")
    return redactor._engine


def _values(given: Iterable[str]) -> list[str]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    if values is None or not all(isinstance(value, str) for value in values):
        raise InputError("allow= and deny= take a list of values, each a str. Put a single value in brackets.")
    return values


def _as_detector(given: "Detector | EntityRecognizer") -> Detector:
    if hasattr(given, "supported_entities"):
        return Presidio(given)  # type: ignore[arg-type]
    if not all(hasattr(given, member) for member in ("name", "types", "find")):
        raise InputError("A detector is a Presidio recognizer, or an object with `name`, `types` and `find(text)`.")
    return given


def as_ollama(given: Ollama | str | bool) -> Ollama | None:
    if isinstance(given, Ollama):
        return given
    if str(given).lower() in ("", "0", "false"):
        return None
    return Ollama() if str(given).lower() in ("1", "true") else Ollama(str(given))
