"""Redacts a stream of text, JSON or CSV, keeping its structure. Memory does not grow with the stream."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal

from memveil.files.decoding import LONGEST_LINE, lines
from memveil.files.json_stream import Token, tokens
from memveil_redaction import InputError, Redactor, Span
from memveil_redaction.actions import DEFAULTS
from memveil_redaction.detectors.patterns.columns import type_of
from memveil_redaction.detectors.patterns.keys import is_stand_in
from memveil_redaction.fields import Field
from memveil_redaction.normalise import Normalised
from memveil_redaction.redactor import Passage
from memveil_redaction.register import Register

Shape = Literal["text", "json", "csv"]

_BY_SUFFIX: dict[str, Shape] = {".json": "json", ".jsonl": "json", ".ndjson": "json", ".csv": "csv", ".tsv": "csv"}
_CHUNK = 20_000  # characters that are read together
_MOST_VALUES = 20_000  # that keep their numbers; after that, a value that comes again gets a new one
_SAMPLE = 30  # rows
_DELIMITERS = ",;\t|"


class _Cells:
    """Finds the texts that are wholly of a type, since their column says so."""

    name = "columns"
    types = frozenset(DEFAULTS)

    def __init__(self, typed: dict[str, str]) -> None:
        self._typed = typed

    def find(self, text: str) -> list[Span]:
        return [Span(0, len(text), self._typed[text])] if text in self._typed else []


class Redacting:
    """One value has one placeholder throughout the stream."""

    def __init__(self, redactor: Redactor) -> None:
        self.counts = Counter[str]()
        self._redactor = redactor
        self._register, self._known, self._used = Register(), 0, Counter[str]()

    def stream(self, text: Iterator[str], shape: Shape | None, suffix: str) -> Iterator[str]:
        first = next(text, "")
        shape = shape or _BY_SUFFIX.get(suffix.lower()) or _shape_of(first)
        return {"text": self._text, "json": self._json, "csv": self._csv}[shape](chain([first], text))

    def _redact(self, passages: Sequence[Passage], typed: dict[str, str] | None = None) -> list[str]:
        redaction = self._redactor._redact_turn(passages, [self._register, _Cells(typed or {})])
        if self._known > _MOST_VALUES:
            self._register, self._known = Register(), 0
        numbers, new = self._register.assign(redaction.values, self._used)
        self._known += len(new)
        self.counts.update(part.type for text in redaction.texts for part in text.parts if not isinstance(part, str))
        return [text.renumber(numbers).text for text in redaction.texts]

    def _text(self, text: Iterator[str]) -> Iterator[str]:
        chunk, in_a_key = "", False
        for line in lines(text):
            chunk += line
            in_a_key = "-----END" not in line and (in_a_key or "-----BEGIN" in line)
            # A chunk ends at a blank line if one comes soon, so that an address or a table stays whole.
            if len(chunk) > (_CHUNK if not line.strip() else 10 * _CHUNK if in_a_key else 2 * _CHUNK):
                yield from self._redact([Passage(chunk)])
                chunk = ""
        yield from self._redact([Passage(chunk)])

    def _json(self, text: Iterator[str]) -> Iterator[str]:
        batch, size = list[Token](), 0
        for token in chain(tokens(text), [None]):
            if token:
                batch.append(token)
                size += len(token.text)
            if size > _CHUNK or not token:
                yield self._tokens(batch)
                batch, size = [], 0

    def _tokens(self, batch: Sequence[Token]) -> str:
        fields = list(dict.fromkeys(token.field for token in batch if token.field))
        texts = self._redact([field.passage() for field in fields])
        new = {field: field.value_in(text) for field, text in zip(fields, texts, strict=True)}

        def written(token: Token) -> str:
            if not token.field or (value := new[token.field]) == token.field.value:
                return token.text
            return str(value) if token.is_stray else json.dumps(value, ensure_ascii=False)

        return "".join(map(written, batch))

    def _csv(self, text: Iterator[str]) -> Iterator[str]:
        sample = list(islice(rest := lines(text), _SAMPLE))
        if declared := sample and re.fullmatch(r'"?sep=(.)"?\s*', sample[0], re.IGNORECASE):
            yield sample.pop(0)
        delimiter = declared[1] if declared else _delimiter(sample)
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        reader = csv.reader(chain(sample, rest), delimiter=delimiter)
        try:
            rows = list(islice(reader, _SAMPLE))
            start = _headings_at(rows)
            yield self._rows(rows[: start + 1], [], delimiter)
            headings, rows = rows[start] if rows else [], rows[start + 1 :]
            while rows := rows + list(islice(reader, _SAMPLE)):
                yield self._rows(rows, headings, delimiter)
                rows = []
        except csv.Error:
            raise InputError(f"The cell before line {reader.line_num} never ends. Close its quotation mark.") from None

    def _rows(self, rows: Iterable[list[str]], headings: Sequence[str], delimiter: str) -> str:
        types, typed = [*map(type_of, headings)], {}

        def as_field(column: int, cell: str) -> Field:
            if column >= len(headings):
                return Field("", cell)
            if (type_ := types[column]) and any(map(str.isalnum, cell)) and not is_stand_in(cell.strip()):
                typed[Normalised(cell).text] = type_
                return Field("", cell)
            return Field(headings[column].strip()[:60], cell)

        table = [[as_field(column, cell) for column, cell in enumerate(row)] for row in rows]
        fields = list(dict.fromkeys(field for row in table for field in row if str(field.value).strip()))
        texts = self._redact([field.passage() for field in fields], typed)
        new = {field: field.value_in(text) for field, text in zip(fields, texts, strict=True)}
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(
            [new.get(f, f.value) for f in row] for row in table
        )
        return out.getvalue()


def _shape_of(start: str) -> Shape:
    if re.match(r'\s*(?:\{\s*["}]|\[\s*[\[{"\]])', start):
        return "json"
    sample = start.splitlines()[:_SAMPLE]
    rows = [row for row in _parsed(sample, _delimiter(sample)) if row]
    is_a_table = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows[:-1] or rows)
    return "csv" if is_a_table and any(map(type_of, rows[0])) and rows[0][0] else "text"


def _parsed(sample: Sequence[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(sample, delimiter=delimiter))
    except csv.Error:
        return []


def _delimiter(sample: Sequence[str]) -> str:
    """The one that parts the most rows into equally many cells."""

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _parsed(sample, delimiter) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return max(_DELIMITERS, key=regularity)


def _headings_at(rows: Sequence[list[str]]) -> int:
    """The first row that is about as full as any. What stands above it is a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((at for at, count in enumerate(filled) if count and count >= 0.6 * max(filled)), 0)
