"""Redacts an e-mail message. Its headers and text are decoded first, since an encoding can hide or split a value."""

import email.policy
import re
from collections.abc import Callable, Iterator, Sequence
from email.message import EmailMessage
from email.parser import BytesParser
from typing import IO, Any

from memveil_redaction import InputError

LARGEST = 50 * 2**20
_OF_THE_ENCODING = ("content-type", "content-transfer-encoding", "content-length", "content-md5")
_LEFT_OUT = "(A part of the type {} was left out, since it can't be redacted.)\n"

_Piece = tuple[str, bool]  # with whether it is the sender's, and so to be redacted


def redacted_mail(file: IO[bytes], redact: Callable[[Sequence[str], Sequence[str]], Sequence[str]]) -> str:
    """The same message in plain UTF-8. `redact` gets its texts, and the names in its addresses."""
    if len(data := file.read(LARGEST + 1)) > LARGEST:
        raise InputError(f"The message is over {LARGEST // 2**20} MB. Take out its attachments first.")
    try:
        message = BytesParser(policy=email.policy.default).parsebytes(data.removeprefix(b"\xef\xbb\xbf").lstrip())
        addresses = (a for part in message.walk() for value in part.values() for a in getattr(value, "addresses", ()))
        names, pieces = [_decoded(each.display_name) for each in addresses if each.display_name], [*_pieces(message, 0)]
    except (RecursionError, LookupError, ValueError, TypeError, AttributeError):
        message = None
    if not message:
        raise InputError("This is not an e-mail message that can be read. Redact it with --format text.")
    texts = iter(redact([text for text, is_theirs in pieces if is_theirs], names))
    return "".join(next(texts) if is_theirs else text for text, is_theirs in pieces)


def _pieces(part: Any, depth: int) -> Iterator[_Piece]:
    for name, value in part.items():
        if name.lower() not in _OF_THE_ENCODING:
            yield from ((f"{name}: {' '.join(_decoded(value).split())}", True), ("\n", False))
    kind, boundary = part.get_content_type(), f"=part-{depth}="
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        yield f'Content-Type: {kind}; boundary="{boundary}"\n', False
        for inner in part.get_payload():
            yield from ((f"\n--{boundary}\n", False), *_pieces(inner, depth + 1))
        yield f"\n--{boundary}--\n", False
    elif kind == "message/rfc822":
        yield from ((f"Content-Type: {kind}\n\n", False), *_pieces(part.get_payload(0), depth + 1))
    else:
        is_text = part.get_content_maintype() == "text"
        yield (
            f"Content-Type: {kind if is_text else 'text/plain'}; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n",
            False,
        )
        yield (_text_of(part), True) if is_text else (_LEFT_OUT.format(kind), False)


def _text_of(part: EmailMessage) -> str:
    """With `format=flowed`, a line that ends in a space goes on in the next."""
    if not part.get_content_charset():
        part.set_param("charset", "utf-8")
    text = str(part.get_content()).replace("\r\n", "\n")
    is_flowed, drops_the_space = (
        str(part.get_param(n)).lower() == v for n, v in (("format", "flowed"), ("delsp", "yes"))
    )
    return re.sub(r" \n(?:>+ ?)?", "" if drops_the_space else " ", text) if is_flowed else text


def _decoded(header: object) -> str:
    """A header may be in raw UTF-8."""
    return str(header).encode(errors="surrogateescape").decode(errors="replace")
