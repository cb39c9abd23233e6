"""Runs the detectors over texts, and settles what they found."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from memveil_redaction._actions import ACTIONS, Action
from memveil_redaction._detectors.custom import Values
from memveil_redaction._detectors.entities import Entities
from memveil_redaction._detectors.ollama import Ollama
from memveil_redaction._detectors.tagger import Tagger
from memveil_redaction._errors import DetectorError, MemveilError
from memveil_redaction._languages.scripts import unmeasured_script, warn_of
from memveil_redaction._normalise import Normalised
from memveil_redaction._placeholder_map import is_written_as_a_name, name_parts
from memveil_redaction._redacted import LOOK_ALIKE
from memveil_redaction._span import Detector, Span, merge

_LONGEST_REPEAT = 256
_MOST_MEMOISED = 50_000


@dataclass(frozen=True)
class Finder:
    detectors: Sequence[Detector]
    actions: Mapping[str, Action]
    allowed: Values
    memo: dict[int, list[Span]] | None = None  # what the models found, by the hash of what they read

    def find(self, texts: Sequence[tuple[str, tuple[type, ...]]]) -> tuple[list[list[Span]], list[str]]:
        """Return each text's ordered, disjoint spans, and the optional detectors that failed.

        The texts are one turn: a value that is found in one of them goes from all of them.
        Each comes with the classes of detector that need not read it.
        """
        plain = [Normalised(text) for text, _ in texts]
        for script in filter(None, (unmeasured_script(text.text) for text in plain)):
            warn_of(script)
        missed: list[str] = []
        found = [
            self._settle(text.text, self._detect(text.text, without, missed))
            for text, (_, without) in zip(plain, texts, strict=True)
        ]
        repeats = Values("repeats", dict(_repeatable(plain, found)))
        settled = []
        for text, spans in zip(plain, found, strict=True):
            again = [
                span
                for span in repeats.find(text.text)
                if span.type != "PERSON" or is_written_as_a_name(text.text, span.start, span.end)
            ]
            settled.append(self.merge(map(text.as_given, self._settle(text.text, spans + again) if again else spans)))
        return settled, missed

    def merge(self, spans: Iterable[Span]) -> list[Span]:
        return merge(spans, lambda span: ACTIONS.index(self.actions[span.type]))

    def _detect(self, text: str, without: tuple[type, ...], missed: list[str]) -> list[Span]:
        spans: list[Span] = []
        running = [each for each in self.detectors if each.name not in missed and not isinstance(each, without)]
        overruled = [rule for each in running if isinstance(each, Tagger) for rule in each.overrules]
        for detector in (each for each in running if each not in overruled):
            try:
                spans += self._recall(detector, self._shown_to(detector, text, spans))
            except DetectorError:
                if not getattr(detector, "optional", False):
                    raise
                missed.append(detector.name)
        return spans

    def _shown_to(self, detector: Detector, text: str, found: Sequence[Span]) -> str:
        """A model need not read what is found already, and might run a name or an address into it."""
        if isinstance(detector, Tagger):
            return _blank(text, self.merge(each for each in found if each.type in ("SECRET", "EMAIL")), "0")
        return _blank(text, self.merge(found), "_") if isinstance(detector, Ollama) else text

    def _recall(self, detector: Detector, text: str) -> list[Span]:
        if self.memo is None or not isinstance(detector, Tagger | Entities | Ollama):
            return _run(detector, text)
        if (spans := self.memo.get(key := hash((detector.name, text)))) is None:
            if len(self.memo) > _MOST_MEMOISED:
                self.memo.clear()
            spans = self.memo[key] = _run(detector, text)
        return spans

    def _settle(self, text: str, spans: list[Span]) -> list[Span]:
        """Drop what the app wants kept, with whatever was found inside it, and merge the rest."""
        if not spans:
            return []
        looks_redacted = (Span(*match.span(), "") for match in LOOK_ALIKE.finditer(text) if self.is_ours(match[0]))
        allowed = _Cover([*self.allowed.find(text), *looks_redacted])
        kept = _Cover(span for span in spans if self.actions[span.type] == "keep")
        return self.merge(
            span for span in spans if span not in allowed and (span not in kept or self.actions[span.type] == "destroy")
        )

    def is_ours(self, look_alike: str) -> bool:
        type_, _, number = re.sub(r"^TEAM\d*_", "", look_alike[1:-1]).rpartition("_")
        return look_alike[1:-1] in self.actions or (type_ in self.actions and number.isdigit() and len(number) < 6)


class _Cover:
    """Tells whether a span lies wholly inside some others."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = merge(spans, lambda _: 0)

    def __contains__(self, span: Span) -> bool:
        index = bisect_right(self._spans, span.start, key=lambda span: span.start)
        return index > 0 and span.end <= self._spans[index - 1].end


def _run(detector: Detector, text: str) -> list[Span]:
    try:
        spans = [replace(span, detector=detector.name) for span in detector.find(text)]
    except MemveilError:
        raise
    except Exception as error:  # noqa: BLE001 - an app's detector may raise anything
        failure = type(error).__name__
    else:
        types = detector.types
        if all(0 <= span.start < span.end <= len(text) and span.type in types for span in spans):
            return spans
        failure = "a span outside the text, or of a type that it does not declare"
    # Raised out here so that the cause, whose message may quote the text, is not chained.
    raise DetectorError(f"The detector {detector.name} failed ({failure}). Nothing was written. Fix or remove it.")


def _blank(text: str, spans: Sequence[Span], mark: str) -> str:
    pieces, at = [], 0
    for span in spans:
        pieces += [text[at : span.start], mark * (span.end - span.start)]
        at = span.end
    return "".join([*pieces, text[at:]])


def _repeatable(texts: Sequence[Normalised], found: Sequence[Sequence[Span]]) -> Iterator[tuple[str, str]]:
    for text, spans in zip(texts, found, strict=True):
        for span in spans:
            value = text.text[span.start : span.end]
            if span.type == "PERSON":
                yield from (
                    (name, span.type) for name in [value, *name_parts(value)] if 1 < len(name) <= _LONGEST_REPEAT
                )
            elif 3 < len(value) <= _LONGEST_REPEAT:
                yield value, span.type
