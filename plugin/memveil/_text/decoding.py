"""Reads a text file as people really save it. Every file that we take goes through here."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from memveil_redaction import InputError

LONGEST_LINE = 1_000_000
_BLOCK = 2**16
_MOST_SAMPLED = 200_000  # bytes
_LEAST_CONFIDENCE = 0.001  # one accented letter in a line of English gives no more than 0.01
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251", "cp1252"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as a workbook",
    b"\xd0\xcf\x11\xe0": "an old Office file",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed",
    b"SQLite format": "a database, which `memveil scan` reads",
}


def pieces(file: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text in blocks, with plain line ends and no byte order mark.

    With no `encoding` the file is read twice, so a pipe is held in memory. Its raw text never goes to a disk.
    """
    if not encoding:
        file = file if file.seekable() else io.BytesIO(file.read())
        encoding = _detected(file, name)
    newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    try:
        "".encode(encoding)  # which refuses codecs such as hex
        for text in codecs.iterdecode(iter(partial(file.read, _BLOCK), b""), encoding):
            if "\0" in text.rstrip("\0"):
                raise InputError(f"{name} is not text. If it is, give its --encoding.")
            line += text.count("\n")
            yield newlines.decode(re.sub("[\ufeff\0\x1a]", "", text))
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Name one such as utf-8, gb18030 or cp1252.") from None
    except UnicodeError:
        raise InputError(f"{name} is not valid {encoding} after line {line}. Give its --encoding.") from None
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


def read_text(path: Path, encoding: str | None = None) -> str:
    with path.open("rb") as file:
        return "".join(pieces(file, str(path), encoding))


def _detected(file: IO[bytes], name: str) -> str:
    """chardet is shown the lines that are not plain ASCII, wherever in the file they are."""
    import chardet

    start, sample = file.tell(), bytearray()
    for number, line in enumerate(iter(partial(file.readline, _MOST_SAMPLED), b"")):
        if not number and (kind := next((kind for mark, kind in _NOT_TEXT.items() if line.startswith(mark)), None)):
            raise InputError(f"{name} is {kind}. Save it as text, CSV or JSON first.")
        if not line.isascii() or b"\0" in (line if sample else line.rstrip(b"\0")):  # some files are padded
            sample += line
        if len(sample) >= _MOST_SAMPLED:
            break
    file.seek(start)
    found = chardet.detect(sample, prefer_superset=True, include_encodings=_ENCODINGS, no_match_encoding=None)
    encoding = found["encoding"]
    if not encoding or found["confidence"] < _LEAST_CONFIDENCE or _is_damaged_utf8(sample, encoding):
        raise InputError(f"{name} is not text, is damaged, or is too short to show its encoding. Give its --encoding.")
    return encoding


def _is_damaged_utf8(sample: bytearray, guess: str) -> bool:
    """Any bytes are valid in a Windows code page, so such a file would be garbled with no error."""
    wide, valid = (len(re.sub(rb"[\0-\x7f]+", b"", each)) for each in (sample, sample.decode(errors="ignore").encode()))
    return guess.startswith("Windows") and 2 * valid >= wide > 0
