"""Scores a redactor on a labelled sample: JSON lines of ours, or an export of Presidio's or Label Studio's."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from memveil._progress import progress
from memveil._text.decoding import lines, pieces
from memveil_redaction import InputError, Span
from memveil_redaction._interface.redacting import Engine

LARGEST_ARRAY = 200 * 2**20  # characters. JSON lines have no limit.
_SHAPE = (
    'Each sample is {"text": …, "spans": [{"start": …, "end": …, "type": …}]}, or is as Presidio or Label Studio '
    "exports it."
)


@dataclass(frozen=True)
class _Sample:
    text: str = field(repr=False)
    spans: Sequence[Span]
    either: Sequence[Span]  # which may go or stay


def evaluate_file(
    redactor: Engine, path: Path, *, ignore: Collection[str], misses: bool, encoding: str | None = None
) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return evaluate(redactor, pieces(file, str(path), encoding), ignore=ignore, misses=misses)
    except OSError as error:
        raise InputError(f"{path} can't be read ({error.strerror}). Check its path.") from None


def evaluate(redactor: Engine, text: Iterator[str], *, ignore: Collection[str], misses: bool) -> dict[str, Any]:
    """A value is found if all its letters and digits are covered, and a span is right if it touches a value."""
    by_type, texts, missed, wrong = defaultdict[str, Counter[str]](Counter), 0, [], []
    with progress("Texts") as advance:
        for number, sample in _samples(text, ignore):
            found, texts = redactor.find(sample.text), texts + 1
            covered, private, either = (_letters(sample.text, each) for each in (found, sample.spans, sample.either))
            for span in sample.spans:
                by_type[span.type].update(values=1, found=(is_found := _letters(sample.text, [span]) <= covered))
                missed += [_shown(number, sample, span)] * (misses and not is_found)
            for span, own in ((each, _letters(sample.text, [each])) for each in found):
                is_right, is_wrong = not own.isdisjoint(private), own.isdisjoint(private) and own.isdisjoint(either)
                by_type[span.type].update(right=is_right, spans=is_right + is_wrong)
                wrong += [_shown(number, sample, span)] * (misses and is_wrong)
            advance(1)
    if not texts:
        raise InputError(f"The sample is empty. {_SHAPE}")
    scores = _scores(sum(by_type.values(), Counter[str]()))
    scores |= {"texts": texts, "by_type": {name: _scores(by_type[name]) for name in sorted(by_type)}}
    return scores | ({"missed": missed, "redacted_by_mistake": wrong} if misses else {})


def _scores(counts: Counter[str]) -> dict[str, Any]:
    def share(part: str, whole: str) -> float | None:
        return round(counts[part] / counts[whole], 4) if counts[whole] else None

    return {"recall": share("found", "values"), "precision": share("right", "spans"), "values": counts["values"]}


def _letters(text: str, spans: Iterable[Span]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end) if text[at].isalnum()}


def _shown(number: int, sample: _Sample, span: Span) -> dict[str, Any]:
    return {"sample": number, "type": span.type, "value": sample.text[span.start : span.end]}


def _samples(text: Iterator[str], ignore: Collection[str]) -> Iterator[tuple[int, _Sample]]:
    for number, row in _rows(text):
        try:
            words, labelled = _read(row)
            spans = [Span(int(start), int(end), str(type_)) for start, end, type_ in labelled]
            either = [Span(int(start), int(end), "") for start, end in row.get("either") or ()]
        except (KeyError, TypeError, OverflowError, ValueError, IndexError, AttributeError):
            words = None
        if not isinstance(words, str):  # raised out here, so that no error that quotes the row is chained
            raise InputError(f"Sample {number} is not understood. {_SHAPE}")
        if not all(0 <= span.start <= span.end <= len(words) for span in (*spans, *either)):
            raise InputError(f"Sample {number} has a span outside its text. Count offsets in characters, from 0.")
        ignored = [span for span in spans if span.type in ignore]
        yield number, _Sample(words, [span for span in spans if span.type not in ignore], [*either, *ignored])


def _rows(text: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Numbered by their line, or by their place in an array."""
    start = next((piece for piece in text if piece.strip()), "")
    if not start.lstrip().startswith("["):
        numbered = enumerate(lines(chain([start], text)), 1)
        yield from ((number, _parsed(line, number)) for number, line in numbered if line.strip())
        return
    whole, size = [start], 0
    for piece in text:
        if (size := size + len(piece)) > LARGEST_ARRAY:
            raise InputError(f"The sample is over {LARGEST_ARRAY // 2**20} MB. Save it with one sample to a line.")
        whole.append(piece)
    yield from enumerate(_parsed("".join(whole), 1), 1)


def _parsed(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (OverflowError, ValueError, RecursionError) as error:
        line += min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1) - 1
    raise InputError(f"Line {line} is not valid JSON. {_SHAPE}")


def _read(row: Any) -> tuple[Any, list[tuple[Any, Any, Any]]]:
    if "full_text" in row:  # Presidio's
        return row["full_text"], [(e["start_position"], e["end_position"], e["entity_type"]) for e in row["spans"]]
    if "spans" in row:
        return row["text"], [(e["start"], e["end"], e.get("type") or e["label"]) for e in row["spans"]]
    if "annotations" in row:  # Label Studio's; the last annotator has the last word
        done = [each for each in row["annotations"] if not each.get("was_cancelled")]
        text, values = (
            row["data"].get("text") or next(iter(row["data"].values()), None),
            [e["value"] for d in done[-1:] for e in d["result"] if "value" in e],
        )
    elif "annotation_id" in row or "label" in row:  # its JSON-MIN
        text, values = row["text"], [each for value in row.values() if isinstance(value, list) for each in value]
    else:
        raise ValueError
    return text, [(each["start"], each["end"], each["labels"][0]) for each in values if "labels" in each]
