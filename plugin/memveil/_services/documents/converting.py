"""From what an app has to Markdown or plain text."""

import io
import logging
import os
import re
from pathlib import Path

from memveil._text.decoding import pieces
from memveil_redaction import InputError

Given = str | bytes | os.PathLike[str]

LARGEST = 20 * 2**20
_PROLOGUE = r"\s*+(?><\?xml[^>]*>\s*+|<!--.{0,2000}?-->\s*+)*+"
_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE | re.DOTALL)
_FRAGMENT = re.compile(_PROLOGUE + r"<[a-z][a-z1-6]*[\s>/].*</", re.IGNORECASE | re.DOTALL)
# Marks for these, like escapes, would stand inside a value, or between it and its label, when the redactor reads.
_INLINE = ["a", "b", "code", "del", "em", "i", "img", "kbd", "s", "samp", "strong"]
_EXTRA = "{} needs an extra. Install memveil with [documents]."


def as_text(document: Given) -> str:
    """A str is the text itself. HTML and PDF are known by how they begin."""
    if isinstance(document, os.PathLike):
        try:
            with Path(document).open("rb") as file:
                document = file.read(LARGEST + 1)
        except OSError as error:
            raise InputError(f"The document can't be read ({error.strerror}). Check its path.") from None
    if not isinstance(document, str | bytes) or len(document) > LARGEST:
        raise InputError(f"A document is a str, bytes or a Path, of up to {LARGEST // 2**20} MB. Split a larger one.")
    if isinstance(document, bytes):
        document = (
            _of_a_pdf(document)
            if b"%PDF-" in document[:1024]
            else "".join(pieces(io.BytesIO(document), "The document"))
        )
    text = re.sub(r"\r\n?", "\n", document.lstrip("\ufeff"))
    text = whole_characters(text)
    if _PAGE.match(text) or (_FRAGMENT.match(text) and not re.search(r"^#{1,6} ", text, re.MULTILINE)):
        text = _of_html(text)
    if not text.strip() or len(text) > LARGEST:
        raise InputError("The document has no text, or too much. If it is a scan, have its text recognised first.")
    return text


def whole_characters(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _of_a_pdf(data: bytes) -> str:
    try:
        from pypdf import PdfReader
    except ImportError:
        raise InputError(_EXTRA.format("PDF")) from None
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        return "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)
    except Exception as error:  # noqa: BLE001 - a damaged file can make the parser raise anything
        raise InputError(
            f"The PDF can't be read ({type(error).__name__}). Remove its password, or save it anew."
        ) from None


def _of_html(html: str) -> str:
    try:
        from bs4 import BeautifulSoup
        from markdownify import MarkdownConverter
    except ImportError:
        raise InputError(_EXTRA.format("HTML")) from None
    page = BeautifulSoup(html, "html.parser")
    for unseen in page(["title", "script", "style", "template", "noscript", "svg"]):
        unseen.decompose()
    converter = MarkdownConverter(heading_style="ATX", strip=_INLINE, escape_underscores=False, escape_asterisks=False)
    try:
        return str(converter.convert_soup(page))
    except RecursionError:
        raise InputError("The HTML is nested too deeply. Convert it to text first.") from None
