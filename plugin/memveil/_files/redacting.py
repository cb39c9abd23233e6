"""Redacts a stream of text, JSON or CSV, keeping its structure. Memory does not grow with the stream."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from typing import Any, Literal

from memveil._files.headings import Row, under_headings
from memveil._files.json_stream import Token, tokens
from memveil._text.decoding import LONGEST_LINE, lines
from memveil_redaction import Detector, InputError, Span
from memveil_redaction._interface.language import Normalised, is_stand_in, type_of
from memveil_redaction._interface.redacting import DEFAULTS, Engine, Field, PlaceholderMap, RawText, Values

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

    def __init__(self, redactor: Engine) -> None:
        self.counts = Counter[str]()
        self._redactor = redactor
        self._placeholders, self._known, self._used = PlaceholderMap(), 0, Counter[str]()

    def stream(self, text: Iterator[str], shape: Shape | None, suffix: str) -> Iterator[str]:
        first = next(text, "")
        shape = shape or _BY_SUFFIX.get(suffix.lower()) or _shape_of(first)
        return {"text": self._text, "json": self._json, "csv": self._csv}[shape](chain([first], text))

    def together(self, texts: Sequence[str], names: Sequence[str]) -> list[str]:
        """Texts that belong together, and some names that they are known to hold."""
        known = Values("names", dict.fromkeys(names, "PERSON"))
        return self._redact([*map(RawText, texts)], also=[known])

    def _redact(
        self, passages: Sequence[RawText], typed: dict[str, str] | None = None, also: Sequence[Detector] = ()
    ) -> list[str]:
        redaction = self._redactor.redact_turn(passages, [self._placeholders, _Cells(typed or {}), *also])
        if self._known > _MOST_VALUES:
            self._placeholders, self._known = PlaceholderMap(), 0
        numbers, new = self._placeholders.assign(redaction.values, self._used)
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
                yield from self._redact([RawText(chunk)])
                chunk = ""
        yield from self._redact([RawText(chunk)])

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
        fields = dict.fromkeys(token.field for token in batch if token.field)
        # A street may be in any form. The other types are found by their key and their form together.
        new = self._values({field: "ADDRESS" if type_of(field.key) == "ADDRESS" else None for field in fields})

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
        reader = csv.reader(chain(sample, rest), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            first = list(islice(reader, _SAMPLE))
            table = under_headings(chain(first, reader), first)
            while rows := list(islice(table, _SAMPLE)):
                yield self._rows(rows, delimiter)
        except csv.Error as error:
            raise InputError(
                f"A cell at or before line {reader.line_num} has over {LONGEST_LINE:,} characters, or its quotation "
                "mark is never closed. Close it, or redact the file with --format text."
                if "limit" in str(error)
                else f"A quoted cell at or before line {reader.line_num} never ends, or goes on after its end. "
                "Close its quotation mark, and double any that is inside it."
            ) from None

    def _rows(self, rows: Iterable[tuple[Row, Row]], delimiter: str) -> str:
        table = [
            [Field(heading.strip()[:60], cell) for cell, heading in zip(row, chain(headings, repeat("")), strict=False)]
            for row, headings in rows
        ]
        types = {key: type_of(key) for key in {field.key for row in table for field in row}}
        new = self._values({field: types[field.key] for row in table for field in row if str(field.value).strip()})
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(
            [new.get(f, f.value) for f in row] for row in table
        )
        return out.getvalue()

    def _values(self, types: Mapping[Field, str | None]) -> dict[Field, Any]:
        """Each field's redacted value. One that is given a type is wholly of it."""
        read, typed = {}, {}
        for field, type_ in types.items():
            read[field], value = field, str(field.value)
            if type_ and any(map(str.isalnum, value)) and not is_stand_in(value.strip()):
                read[field], typed[Normalised(value).text] = Field("", value), type_
        texts = self._redact([each.raw_text() for each in read.values()], typed)
        return {field: each.value_in(text) for (field, each), text in zip(read.items(), texts, strict=True)}


def _shape_of(start: str) -> Shape:
    if re.match(r'\s*(?:\{\s*["}]|\[\s*[\[{"\]])', start):
        return "json"
    sample = start.splitlines()[:_SAMPLE]
    rows = [row for row in _parsed(sample, _delimiter(sample)) if row]
    is_a_table = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows[:-1] or rows)
    return "csv" if is_a_table and any(map(type_of, rows[0])) and rows[0][0] else "text"


def _parsed(sample: Sequence[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _delimiter(sample: Sequence[str]) -> str:
    """The one that parts the most rows into equally many cells."""

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _parsed(sample, delimiter) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return max(_DELIMITERS, key=regularity)
