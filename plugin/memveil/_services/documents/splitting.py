"""Splits a document by its structure. It is redacted in large pieces first, so that no cut can hide a value."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from langchain_text_splitters import RecursiveCharacterTextSplitter
from markdown_it import MarkdownIt

from memveil._text.tokens import tokens
from memveil_redaction import Detector, Redacted
from memveil_redaction._interface.redacting import Engine, Placeholder, PlaceholderMap, RawText, Redaction

PASSAGE_TOKENS = 220
_PIECE = 20_000  # characters
_LONGEST_PARAGRAPH = 500_000
_LONGEST_HEADING = 200
_BREAKS = ["\n\n", "\n", r"(?<=[.!?]) ", "(?<=[。！？；])", "(?<=[，、])", " ", r"(?=\[)", ""]
_TABLE = re.compile(r"^(.{1,400})\n(?=.*\|)[-:| ]{3,}+$(?:\n.*\|.*)*", re.MULTILINE)


class Part(NamedTuple):
    headings: Sequence[Redacted]  # beginning with the title
    columns: Redacted | None  # the row of headings of a table that began in an earlier part
    text: Redacted


@dataclass(frozen=True)
class Split:
    title: Redacted
    passages: Sequence[Part]
    redaction: Redaction


def split(
    title: str, text: str, redactor: Engine, known: Sequence[Detector], progress: Callable[[int], object]
) -> Split:
    pieces = [(1, title), *_pieces(text)]
    redaction = _redacted([*_to_read(pieces)], redactor, known, progress)
    splitter = _splitter(PASSAGE_TOKENS, tokens)
    path, passages = [(0, redaction.texts[0])], []
    levels = [level for level, _ in pieces]
    for level, following, piece in zip(levels[1:], [*levels[2:], 1], redaction.texts[1:], strict=True):
        if level:
            path = [*(each for each in path if each[0] < level), (level, piece)]
            if not 0 < following <= level:
                continue  # otherwise nothing stands under this heading, and it is its own passage
        headings, whole = list(dict.fromkeys(heading for _, heading in path)), piece.text
        tables = [*_TABLE.finditer(whole)]
        for start, end in pairwise([*_starts(whole, splitter.split_text(whole)), len(whole)]):
            table = tables[index - 1] if (index := bisect_left(tables, start, key=lambda each: each.start())) else None
            columns = piece.slice(*table.span(1)) if table and start < table.end() else None
            passages.append(Part(headings, columns, piece.slice(start, end)))
    return Split(redaction.texts[0], passages, redaction)


def _starts(whole: str, parts: Sequence[str]) -> Iterator[int]:
    """Where each part begins, with its indentation. What lies between two parts stays with the first."""
    at = 0
    for part in parts:
        start = whole.index(part, at)
        yield whole.rfind("\n", at, start) + 1 or (start if at else 0)
        at = start + len(part)


def _to_read(pieces: Sequence[tuple[int, str]]) -> Iterator[RawText]:
    """A few words under a heading are read as its value, as under "Password"."""
    for (level, before), (own, text) in pairwise([(0, ""), *pieces]):
        first = text.partition("\n")[0].strip()
        is_a_value = level and not own and len(first.split()) <= 4 and first[-1:] not in ".?:。？："
        yield RawText(text, asked=f"{before.rstrip(':：')}:") if is_a_value else RawText(text)


def _splitter(size: int, measure: Callable[[str], int], breaks: list[str] = _BREAKS) -> RecursiveCharacterTextSplitter:
    return RecursiveCharacterTextSplitter(
        breaks,
        keep_separator="end",
        is_separator_regex=True,
        chunk_size=size,
        chunk_overlap=0,
        length_function=measure,
    )


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and the text between them at level 0."""
    lines, at = text.split("\n"), 0
    blocks = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text)
    for block, inside in pairwise(blocks):
        if (
            block.type == "heading_open"
            and block.map
            and not block.level
            and 0 < len(inside.content) <= _LONGEST_HEADING
        ):
            yield from _paragraphs("\n".join(lines[at : block.map[0]]))
            yield int(block.tag[1]), " ".join(inside.content.split())
            at = block.map[1]
    yield from _paragraphs("\n".join(lines[at:]))


def _paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """A value may span lines, so only a blank line is a safe place to cut before redaction."""
    for piece in _splitter(_PIECE, len, _BREAKS[:1]).split_text(text):
        yield from ((0, part) for part in _splitter(_LONGEST_PARAGRAPH, len).split_text(piece))


def _redacted(
    texts: Sequence[RawText], redactor: Engine, known: Sequence[Detector], progress: Callable[[int], object]
) -> Redaction:
    """As one turn, though a batch at a time."""
    placeholders, used = PlaceholderMap(), Counter[str]()
    done, values, to_vault, missed = list[Redacted](), dict[Placeholder, str](), set[Placeholder](), set[str]()
    batch, size = list[RawText](), 0
    for count, text in enumerate(texts, 1):
        batch.append(text)
        if (size := size + len(text.text)) < _PIECE and count < len(texts):
            continue
        part = redactor.redact_turn(batch, [*known, placeholders])
        numbers = {
            each: Placeholder(n.type, -(n.number or 0)) for each, n in placeholders.assign(part.values, used)[0].items()
        }
        for each, value in sorted(part.values.items(), key=lambda pair: -len(pair[1])):  # a full name before its part
            values.setdefault(numbers[each], value)
        done += (each.renumber(numbers) for each in part.texts)
        to_vault.update(numbers[each] for each in part.to_vault)
        missed.update(part.missed)
        progress(size)
        batch, size = [], 0
    return Redaction(done, values, frozenset(to_vault), tuple(missed))
