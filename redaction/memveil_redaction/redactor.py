"""Text in, `Redacted` out."""

import copy
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from memveil_redaction.actions import Action, actions_for
from memveil_redaction.detectors.custom import Pattern, Values
from memveil_redaction.detectors.entities import Entities
from memveil_redaction.detectors.ollama import Ollama
from memveil_redaction.detectors.presidio import Presidio
from memveil_redaction.encoder import ENTITY_MODEL
from memveil_redaction.errors import InputError
from memveil_redaction.finder import Finder
from memveil_redaction.json_text import Scalars
from memveil_redaction.lexicon import LEXICON
from memveil_redaction.redacted import LOOK_ALIKE, Part, Placeholder, Redacted
from memveil_redaction.register import Register, canonical
from memveil_redaction.span import Detector, Span

if TYPE_CHECKING:
    from presidio_analyzer import EntityRecognizer

MOST_CHARACTERS = 2_000_000
MODELS = (Entities, Ollama)
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_SUBSCRIPT = re.compile(r"(?<=[A-Za-z_]{2})(?<!\\[nrt])")
_MARGIN = 512  # read past an excerpt's end, so that a value across the cut is still known for what it is


@dataclass(frozen=True)
class Passage:
    """A text of a turn. With `excerpt`, only that many characters are kept.

    `asked` is the question that it answers: after "What is your PIN?", four digits are a secret.
    """

    text: str = field(repr=False)
    excerpt: int | None = None
    asked: str = field(default="", repr=False)
    without: tuple[type, ...] = ()  # classes of detector that need not read it


def question_in(text: str) -> str:
    """The question or the request for a value that a text ends with, if any."""
    last = _SENTENCE_END.split(text[-120:].rstrip(".!?。！？:： \n"))[-1].strip()
    asks = text.rstrip()[-1:] in ("?", "？", ":", "：") or LEXICON.cue("asks_for").search(last)
    return f"{last}?" if asks else ""


@dataclass(frozen=True)
class Redaction:
    """A turn's redacted texts, with provisional numbers, and the masked values. Destroyed values are not among them."""

    texts: list[Redacted]
    values: Mapping[Placeholder, str] = field(repr=False)
    to_vault: frozenset[Placeholder]
    missed: tuple[str, ...]


class Redactor:
    """Finds personal data with patterns, an embedded entity model and, if asked, a local LLM.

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
        entity_model: A BERT-family model's name on the hub or its folder, or None for patterns alone.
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
        entity_model: str | os.PathLike[str] | None = ENTITY_MODEL,
        ollama: Ollama | str | bool | None = None,
    ) -> None:
        from memveil_redaction.detectors.patterns import PATTERNS

        if isinstance(allow, str) or isinstance(deny, str):
            raise InputError("allow= and deny= take a list of values. Put a single value in brackets.")
        chosen = [*PATTERNS, *(Pattern(type_, pattern) for type_, pattern in (patterns or {}).items())]
        chosen += map(_as_detector, detectors)
        if denied := dict(deny) if isinstance(deny, Mapping) else dict.fromkeys(deny, "TERM"):
            chosen.append(Values("deny-list", denied))
        if entity_model is not None:
            chosen.append(Entities(entity_model))
        if llm := _as_ollama(os.environ.get("MEMVEIL_OLLAMA", "") if ollama is None else ollama):
            chosen.append(llm)
        types = {type_ for detector in chosen for type_ in detector.types}
        self._finder = Finder(chosen, actions_for(types, actions or {}), Values("allow", dict.fromkeys(allow, "")))

    def find(self, text: str) -> list[Span]:
        """Return the spans that would be redacted: ordered, disjoint, with offsets into the text as given."""
        (spans,), _ = self._finder.find([(_checked(text), ())])
        return self._finder.merge(Scalars(text).fit(spans))

    def redact(self, text: str) -> Redacted:
        """Return the text with placeholders, numbered from 1 for each type. JSON stays valid JSON."""
        redaction = self._redact_turn([Passage(text)])
        numbers, _ = Register().assign(redaction.values, Counter())
        return redaction.texts[0].renumber(numbers)

    # What follows is for memveil's other packages.

    def _acting(self, instead: Mapping[Action, Action], memo: dict[int, list[Span]] | None = None) -> "Redactor":
        """A copy with some actions in place of others, less the detectors that then find only what is kept."""
        actions = {type_: instead.get(action, action) for type_, action in self._finder.actions.items()}
        detectors = [each for each in self._finder.detectors if any(actions[type_] != "keep" for type_ in each.types)]
        other = copy.copy(self)
        other._finder = replace(self._finder, detectors=detectors, actions=actions, memo=memo)
        return other

    def _placeholders_in(self, text: str) -> list[str]:
        """Whatever looks like one of this redactor's placeholders."""
        actions = self._finder.actions
        ours = (found for found in LOOK_ALIKE.finditer(text) if self._finder.is_ours(found[0]))
        # Not "[EMAIL]" in a template, which we never write, nor "settings[SECRET]" in code.
        return [
            found[0]
            for found in ours
            if (type_ := found[0][1:-1]) not in actions
            or (actions[type_] == "destroy" and not _SUBSCRIPT.match(text, found.start()))
        ]

    def _find_without_models(self, text: str) -> list[Span]:
        return self._finder.find([(text, MODELS)])[0][0]

    def _redact_turn(self, passages: Sequence[Passage], known: Sequence[Detector] = ()) -> Redaction:
        """Redact texts that belong together. `known` finds values that were met before."""
        finder = replace(self._finder, detectors=[*known, *self._finder.detectors])
        read = [
            _checked(passage.text if passage.excerpt is None else passage.text[: passage.excerpt + _MARGIN])
            for passage in passages
        ]
        leads = [f"{passage.asked}\n" if passage.asked else "" for passage in passages]
        found, missed = finder.find(
            [(lead + text, p.without) for lead, text, p in zip(leads, read, passages, strict=True)]
        )
        numbering = _Numbering(finder.actions)
        texts = []
        for passage, lead, text, spans in zip(passages, leads, read, found, strict=True):
            scalars, skip = Scalars(text), len(lead)
            spans = [replace(s, start=max(s.start - skip, 0), end=s.end - skip) for s in spans if s.end > skip]
            end = len(text) if passage.excerpt is None else passage.excerpt
            parts: list[Part] = []
            at = 0
            for span in finder.merge(scalars.fit(spans)):
                if span.start < end:
                    quote = '"' if scalars.is_number(span) else ""
                    parts += [
                        text[at : span.start] + quote,
                        numbering.of(span.type, text[span.start : span.end]),
                        quote,
                    ]
                    at = span.end
            texts.append(Redacted._of([*parts, text[at:end], "…" if max(at, end) < len(passage.text) else ""]))
        to_vault = frozenset(each for each in numbering.values if finder.actions[each.type] == "vault")
        return Redaction(texts, numbering.values, to_vault, tuple(missed))


class _Numbering:
    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions = actions
        self._placeholders: dict[tuple[str, str], Placeholder] = {}
        self.values: dict[Placeholder, str] = {}

    def of(self, type_: str, value: str) -> Placeholder:
        if self._actions[type_] == "destroy":
            return Placeholder(type_)
        # Below zero, so that none is taken for one of the user's own before the gate has renumbered it.
        fresh = Placeholder(type_, -len(self._placeholders) - 1)
        placeholder = self._placeholders.setdefault((type_, canonical(type_, value)), fresh)
        self.values.setdefault(placeholder, value)
        return placeholder


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"The redactor takes a str, not {type(text).__name__}. Decode or serialise it first.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A text of {len(text):,} characters is over the limit of {MOST_CHARACTERS:,}. Split it.")
    return text


def _as_detector(given: "Detector | EntityRecognizer") -> Detector:
    if hasattr(given, "supported_entities"):
        return Presidio(given)  # type: ignore[arg-type]
    if not all(hasattr(given, member) for member in ("name", "types", "find")):
        raise InputError("A detector is a Presidio recognizer, or an object with `name`, `types` and `find(text)`.")
    return given


def _as_ollama(given: Ollama | str | bool) -> Ollama | None:
    if isinstance(given, Ollama):
        return given
    if str(given).lower() in ("", "0", "false"):
        return None
    return Ollama() if str(given).lower() in ("1", "true") else Ollama(str(given))
