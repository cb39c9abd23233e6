"""Reads JSON, or a document to a line, a token at a time. What is not JSON comes as stray text.

`json` and ijson can't serve: `redact` keeps a file's layout, and goes on past lines that are not JSON.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memveil._text.decoding import LONGEST_LINE
from memveil_redaction import InputError
from memveil_redaction._interface.language import type_of
from memveil_redaction._interface.redacting import NAMING_KEYS, Field, telling

_STRING = r'"(?>[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"(?P<plain>[\s,:]+|(?:true|false|null|NaN)\b)|(?P<opens>[\[{{])|(?P<closes>[\]}}])|(?P<key>{_STRING})(?=\s*:)"
    rf"|(?P<string>{_STRING})(?=\s*(?:[,\]}}]|\Z)|[ \t]*\n)|(?P<number>-?\d[\d.eE+-]{{0,80}}+)(?=\s*[,\]}}])"
)
_NAME_AFTER = re.compile(
    rf'(?:{_STRING}|[^{{}}"]|\{{(?>{_STRING}|[^{{}}"])*+\}})*?"(?P<key>{"|".join(NAMING_KEYS)})"\s*:\s*"(?P<name>[^"]*)"'
)
_COLUMN_KEYS = ("columns", "cols", "headers", "header", "fields")
_MOST_COLUMNS = 1000
_LONGEST_RUN = 40_000  # characters of stray text that are read together, or five times as many in a private key
_LOOK_AHEAD = 1024
_DEEPEST = 1000


class Token(NamedTuple):
    text: str
    field: Field | None = None  # if it may hold a value
    is_stray: bool = False
    is_a_key: bool = False


@dataclass
class _Level:
    outer: str  # the key that it stands under
    key: str
    began_on: int
    is_a_list: bool = False
    columns: Sequence[str] = ()  # the headings of the table that it is in
    index: int = 0
    cells: list[str] = field(default_factory=list)  # which may turn out to be headings
    siblings: dict[str, Any] = field(default_factory=dict)

    def label(self) -> str:
        if self.is_a_list and self.index < len(self.columns):
            return self.columns[self.index]
        return telling(self.outer, self.key, self.siblings)[:60]

    def add(self, cell: str) -> None:
        if self.is_a_list and len(self.cells) == self.index < _MOST_COLUMNS:
            self.cells.append(cell[:60])


def tokens(text: Iterator[str]) -> Iterator[Token]:
    """Stray text comes with the keys and the stray lines before it, since they may tell what it is."""
    held, size, in_a_key = list[Token](), 0, False
    for token in _tokens(text):
        held.append(token)
        size += len(token.text)
        in_a_key = "-----END" not in token.text and (in_a_key or "-----BEGIN" in token.text)
        is_a_value = token.field and not token.is_stray and not token.is_a_key
        if is_a_value or size > _LONGEST_RUN * (1 if token.is_stray and not in_a_key else 5):
            yield from _joined(held)
            held, size = [], 0
    yield from _joined(held)


def _joined(held: Sequence[Token]) -> Iterator[Token]:
    end = max((at for at, token in enumerate(held, 1) if token.is_stray), default=0)
    if text := "".join(token.text for token in held[:end]):
        yield Token(text, Field("", text), is_stray=True)
    yield from held[end:]


def _tokens(text: Iterator[str]) -> Iterator[Token]:
    buffer, at, line, has_more = "", 0, 1, True
    levels = [_Level("", "", 0)]
    while has_more or at < len(buffer):
        match = _TOKEN.match(buffer, at)
        end = match.end() if match else buffer.find("\n", at) % (len(buffer) + 1)
        if has_more and end + _LOOK_AHEAD > len(buffer):
            if len(buffer) - at > LONGEST_LINE + 2**17:
                raise InputError(f"A value on line {line} is over {LONGEST_LINE:,} characters. Use --format text.")
            piece = next(text, None)
            buffer, at, has_more = buffer[at:] + (piece or ""), 0, piece is not None
            continue
        token = _read(match, levels, line) if match else None
        if not token:
            stray = buffer[at : buffer.find("\n", at) % (len(buffer) + 1)]
            token = Token(stray, Field("", stray), is_stray=True)
            levels = [level for level in levels if level.began_on != line]
        at, line = at + len(token.text), line + token.text.count("\n")
        yield token


def _read(match: re.Match[str], levels: list[_Level], line: int) -> Token | None:
    text, level = match[0], levels[-1]
    if match["opens"]:
        if len(levels) > _DEEPEST:
            raise InputError(f"The JSON on line {line} is nested more than {_DEEPEST} deep. Use --format text.")
        _look_ahead(match.string, match.start(), level)
        key = telling(level.outer, level.key, level.siblings)[:60]
        columns = level.columns if text == "[" else ()
        levels.append(_Level(key, key, line, text == "[", columns))
    elif match["closes"] and len(levels) > 1:
        _close(levels.pop(), levels[-1])
    elif match["plain"]:
        level.index += text.count(",")
    elif len(levels) == 1 and (match["number"] or match["string"]):
        return None
    elif match["number"]:
        whole = re.fullmatch(r"(\d{3,30})(?:\.0+)?", text)
        _look_ahead(match.string, match.end(), level)
        return Token(text, Field(level.label(), int(whole[1])) if whole else None)
    elif match["key"] or match["string"]:
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            return None
        if match["key"]:
            level.key = value
            is_plain = re.fullmatch(r"[a-z_][A-Za-z_]*\d{0,3}", value)
            return Token(text, None if is_plain else Field("", value), is_a_key=True)
        if level.key in NAMING_KEYS:
            level.siblings[level.key] = value
        level.add(value)
        _look_ahead(match.string, match.end(), level)
        return Token(text, Field(level.label(), value) if value else None)
    return Token(text)


def _look_ahead(buffer: str, at: int, level: _Level) -> None:
    """In {"value": …, "name": "password"} the name is still to come."""
    is_named = level.key.lower() == "value" and not level.is_a_list
    if is_named and (after := _NAME_AFTER.match(buffer, at, at + _LOOK_AHEAD)):
        level.siblings[after["key"]] = after["name"]


def _close(inner: _Level, level: _Level) -> None:
    """Headings are a list under a key such as "columns", or the first row of a list of rows."""
    if not inner.is_a_list:
        level.add(next(iter(inner.siblings.values()), ""))
        return
    is_first = level.is_a_list and not level.index and not level.columns
    if (is_first and any(map(type_of, inner.cells))) or (not level.is_a_list and level.key.lower() in _COLUMN_KEYS):
        level.columns = inner.cells
