"""Reads a text file as people really save it. Every reader goes through here."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from memveil_redaction import InputError

_BLOCK = 2**16
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"\x84\x31\x95\x33", "gb18030"),
]
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as a workbook",
    b"\xd0\xcf\x11\xe0": "an old Office file",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed",
    b"SQLite format": "a database, which `memveil scan` reads",
}
LONGEST_LINE = 1_000_000


def pieces(file: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text in blocks, with plain line ends and no byte order mark."""
    first = file.read(_BLOCK)
    if kind := next((kind for start, kind in _NOT_TEXT.items() if first.startswith(start)), None):
        raise InputError(f"{name} is {kind}. Save it as text, CSV or JSON first.")
    blocks = chain([first], iter(lambda: file.read(_BLOCK), b""))
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for text in _decoded(blocks, encoding or _wide(first), name):
        if "\0" in text.rstrip("\0"):
            raise InputError(f"{name} is not text. If it is, give its --encoding.")
        yield newlines.decode(re.sub("[\ufeff\0\x1a]", "", text))
    yield newlines.decode("", final=True)


def lines(text: Iterator[str]) -> Iterator[str]:
    """Each with its end. A line of over a million characters comes in parts, cut at spaces."""
    rest = ""
    for piece in text:
        *whole, rest = (rest + piece).split("\n") if "\n" in piece else [rest + piece]
        yield from (line + "\n" for line in whole)
        if len(rest) > LONGEST_LINE:
            cut = rest.rfind(" ") + 1 or len(rest)
            yield rest[:cut]
            rest = rest[cut:]
    if rest:
        yield rest


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        return "".join(pieces(file, str(path)))


def _wide(sample: bytes) -> str | None:
    if marked := next((name for mark, name in _MARKS if sample.startswith(mark)), None):
        return marked
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 50 and min(even, odd) < max(even, odd) / 2:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decoded(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[str]:
    """With no encoding, UTF-8 is tried for as long as it works."""
    try:
        decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Name one such as utf-8, gb18030 or cp1252.") from None
    line = 1
    for block in chain(blocks, [None]):
        held = decoder.getstate()[0]
        try:
            try:
                text = decoder.decode(block or b"", final=block is None)
            except UnicodeDecodeError:
                if encoding:
                    raise
                encoding, errors = _legacy(held + (block or b""))
                decoder = codecs.getincrementaldecoder(encoding)(errors)
                text = decoder.decode(held + (block or b""), final=block is None)
        except UnicodeError:
            raise InputError(f"{name} is not valid {encoding} after line {line}. Give its --encoding.") from None
        line += text.count("\n")
        yield text


def _legacy(sample: bytes) -> tuple[str, str]:
    """Accented Latin letters often form valid GB18030 too, but of rare characters that stand alone."""
    as_utf8 = sample.decode(errors="replace")
    if 2 * as_utf8.count("\ufffd") < len(re.findall(r"[^\0-\x7f\ufffd]", as_utf8)) / 2:
        return "utf-8", "replace"  # a log with a few damaged bytes
    wide = re.findall(r"[^\0-\x7f]+", codecs.getincrementaldecoder("gb18030")("replace").decode(sample))
    common = sum(len(run) if len(run) > 1 else len(run.encode("gb2312", "ignore")) // 2 for run in wide)
    is_chinese = "\ufffd" not in "".join(wide) and common > 0.7 * sum(map(len, wide))
    return ("gb18030", "strict") if is_chinese else ("cp1252", "replace")
