"""Reads JSON, or a document to a line, a token at a time. What is not JSON comes as stray text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memveil.files.decoding import LONGEST_LINE
from memveil_redaction import InputError
from memveil_redaction.fields import Field, telling

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"(?P<plain>[\s,:]+|(?:true|false|null|NaN)\b)|(?P<opens>[\[{{])|(?P<closes>[\]}}])|(?P<key>{_STRING})(?=\s*:)"
    rf"|(?P<string>{_STRING})(?=\s*(?:[,\]}}]|\Z)|[ \t]*\n)|(?P<number>-?\d[\d.eE+-]{{0,80}}+)(?=\s*[,\]}}])"
)
_LOOK_AHEAD = 1024
_DEEPEST = 1000


class Token(NamedTuple):
    text: str
    field: Field | None = None  # if it may hold a value
    is_stray: bool = False


@dataclass
class _Level:
    outer: str  # the key that it stands under
    key: str
    began_on: int
    siblings: dict[str, Any] = field(default_factory=dict)


def tokens(text: Iterator[str]) -> Iterator[Token]:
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
        key = telling(level.outer, level.key, level.siblings)
        levels.append(_Level(key, key, line))
    elif match["closes"] and len(levels) > 1:
        levels.pop()
    elif match["number"]:
        if len(levels) == 1:
            return None
        whole = re.fullmatch(r"(\d{3,30})(?:\.0+)?", text)
        return Token(text, Field(telling(level.outer, level.key, level.siblings), int(whole[1])) if whole else None)
    elif match["key"] or match["string"]:
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            return None
        if match["key"]:
            level.key = value
            return Token(text, None if re.fullmatch(r"[a-z_][A-Za-z_]*\d{0,3}", value) else Field("", value))
        if level.key in ("name", "key"):
            level.siblings[level.key] = value
        return Token(text, Field(telling(level.outer, level.key, level.siblings)[:60], value) if value else None)
    return Token(text)
