"""Text in, `Redacted` out. Every stored text is made in `Engine.redact_turn`."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from memveil_redaction._actions import Action
from memveil_redaction._detectors.entities import Entities
from memveil_redaction._detectors.ollama import Ollama
from memveil_redaction._detectors.tagger import Tagger
from memveil_redaction._errors import InputError
from memveil_redaction._finder import Finder
from memveil_redaction._json_text import Scalars
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._placeholder_map import PlaceholderMap, canonical
from memveil_redaction._redacted import LOOK_ALIKE, Part, Placeholder, Redacted
from memveil_redaction._runtime.tracing import observed
from memveil_redaction._span import Detector, Span

MOST_CHARACTERS = 2_000_000
MODELS = (Tagger, Entities, Ollama)
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_SUBSCRIPT = re.compile(r"(?<=[A-Za-z_]{2})(?<!\\[nrt])")
_MARGIN = 512  # read past an excerpt's end, so that a value across the cut is still known for what it is
_MOST_REMEMBERED, _MOST_SPANS_REMEMBERED = 5000, 20


@dataclass(frozen=True)
class RawText:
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


@dataclass(frozen=True)
class Engine:
    """The inside of a `Redactor`, which memveil's other packages work with."""

    finder: Finder
    _by_patterns: dict[int, list[Span]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def find(self, text: str) -> list[Span]:
        (spans,), _ = self.finder.find([(_checked(text), ())])
        return self.finder.merge(Scalars(text).fit(spans))

    def redact(self, text: str) -> Redacted:
        redaction = self.redact_turn([RawText(text)])
        numbers, _ = PlaceholderMap().assign(redaction.values, Counter())
        return redaction.texts[0].renumber(numbers)

    def acting(self, instead: Mapping[Action, Action], memo: dict[int, list[Span]] | None = None) -> "Engine":
        """A copy with some actions in place of others, less the detectors that then find only what is kept."""
        actions = {type_: instead.get(action, action) for type_, action in self.finder.actions.items()}
        detectors = [each for each in self.finder.detectors if any(actions[type_] != "keep" for type_ in each.types)]
        return Engine(replace(self.finder, detectors=detectors, actions=actions, memo=memo))

    def placeholders_in(self, text: str) -> list[str]:
        """Whatever looks like one of this redactor's placeholders."""
        actions = self.finder.actions
        ours = (found for found in LOOK_ALIKE.finditer(text) if self.finder.is_ours(found[0]))
        # Not "[EMAIL]" in a template, which we never write, nor "settings[SECRET]" in code.
        return [
            found[0]
            for found in ours
            if (type_ := found[0][1:-1]) not in actions
            or (actions[type_] == "destroy" and not _SUBSCRIPT.match(text, found.start()))
        ]

    def destroyed_in(self, text: str) -> list[str]:
        """Those of them that stand for a value which was destroyed."""
        return [each for each in self.placeholders_in(text) if self.finder.actions.get(each[1:-1]) == "destroy"]

    def find_without_models(self, text: str) -> list[Span]:
        """Each turn asks again of every message in its thread, so the places are remembered by the text's hash."""
        if (spans := self._by_patterns.get(key := hash(text))) is None:
            if len(self._by_patterns) > _MOST_REMEMBERED:
                self._by_patterns.clear()
            spans = self.finder.find([(text, MODELS)])[0][0]
            self._by_patterns.update({key: spans} if len(spans) <= _MOST_SPANS_REMEMBERED else {})
        return [*spans]

    def redact_turn(self, passages: Sequence[RawText], known: Sequence[Detector] = ()) -> Redaction:
        """Redact texts that belong together. `known` finds values that were met before."""
        finder = replace(self.finder, detectors=[*known, *self.finder.detectors])
        read = [
            _checked(passage.text if passage.excerpt is None else passage.text[: passage.excerpt + _MARGIN])
            for passage in passages
        ]
        leads = [f"{passage.asked}\n" if passage.asked else "" for passage in passages]
        with observed("redaction") as counts:
            found, missed = finder.find(
                [(lead + text, p.without) for lead, text, p in zip(leads, read, passages, strict=True)]
            )
            counts.update(characters=sum(map(len, read)), spans=sum(map(len, found)), failed_detectors=len(missed))
        numbering = _Numbering(finder.actions)
        texts = []
        for passage, lead, text, spans in zip(passages, leads, read, found, strict=True):
            scalars, skip = Scalars(text), len(lead)
            spans = [replace(s, start=max(s.start - skip, 0), end=s.end - skip) for s in spans if s.end > skip]
            end = len(text) if passage.excerpt is None else passage.excerpt
            kept = [span for span in finder.merge(scalars.fit(spans)) if span.start < end]
            end = max([end, *(span.end for span in kept[-1:])])
            texts.append(
                Redacted._of([*_cut(text[:end], 0, kept, scalars, numbering), "…" * (end < len(passage.text))])
            )
        return numbering.redaction(texts, missed)

    def redact_again(
        self, texts: Sequence[tuple[Redacted, tuple[type, ...]]], known: Sequence[Detector], destroyed: Set[Placeholder]
    ) -> Redaction:
        """Take more out of stored texts, each with the classes of detector that need not read it.

        Their placeholders stay, but those in `destroyed` lose their numbers.
        """
        finder = replace(self.finder, detectors=[*known, *self.finder.detectors])
        found, missed = finder.find([(text.text, without) for text, without in texts])
        numbering, again = _Numbering(finder.actions), []
        for (text, _), spans in zip(texts, found, strict=True):
            scalars, parts, at = Scalars(text.text), list[Part](), 0
            spans = finder.merge(scalars.fit(spans))
            for part in text.parts:
                if isinstance(part, Placeholder):
                    parts.append(Placeholder(part.type) if part in destroyed else part)
                else:
                    parts += _cut(part, at, spans, scalars, numbering)
                at += len(str(part))
            again.append(Redacted._of(parts))
        return numbering.redaction(again, missed)


def _cut(literal: str, at: int, spans: Sequence[Span], scalars: Scalars, numbering: "_Numbering") -> Iterator[Part]:
    """A text that stands at an offset, with a placeholder for whatever part of a span is in it."""
    done = 0
    for span in spans[bisect_right(spans, at, key=lambda each: each.end) :]:
        if (start := max(span.start - at, 0)) >= len(literal):
            break
        value = literal[start : span.end - at]
        if len(value) == span.end - span.start or any(map(str.isalnum, value)):
            quote = '"' if scalars.is_number(span) else ""
            yield from (literal[done:start] + quote, numbering.of(span.type, value), quote)
            done = start + len(value)
    yield literal[done:]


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

    def redaction(self, texts: list[Redacted], missed: Sequence[str]) -> Redaction:
        to_vault = frozenset(each for each in self.values if self._actions[each.type] == "vault")
        return Redaction(texts, self.values, to_vault, tuple(missed))


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"The redactor takes a str, not {type(text).__name__}. Decode or serialise it first.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A text of {len(text):,} characters is over the limit of {MOST_CHARACTERS:,}. Split it.")
    return text
