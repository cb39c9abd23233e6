"""From what an app has to Markdown or plain text."""

import io
import logging
import mimetypes
import os
import re
import zipfile
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from pathlib import Path

from memveil._services.documents.ocr import text_in_an_image
from memveil._text.decoding import pieces
from memveil_redaction import InputError

Given = str | bytes | os.PathLike[str]

LARGEST = 20 * 2**20
MOST_PAGES = 5000
_LARGEST_UNPACKED = 100 * 2**20
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL)
_KINDS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    rb"ID3[\2-\4]|\xff[\xf2\xf3\xfb]|RIFF....WAVE|OggS\0|fLaC\0": "audio",
    rb"\0...ftyp(?:hei|mif|avif)": "an HEIC or AVIF image",
    rb"\0...ftyp|\x1aE\xdf\xa3": "audio or video",
}
_IN_A_ZIP = {"xl": "an Excel workbook", "ppt": "a PowerPoint file", "mimetype": "an OpenDocument or EPUB file"}
_UNREADABLE = "The document is {}, which memveil can't read. Save it as text, HTML, PDF or .docx first."
_PROLOGUE = r"\s*+(?><\?xml[^>]*>\s*+|<!--.{0,2000}?-->\s*+)*+"
_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE | re.DOTALL)
# Other XML stays as it is, since a tag such as <password> tells the redactor what its value is.
_OPENERS = "[abip]|article|blockquote|br|div|[dou]l|em|h[1-6]|header|img|li|main|meta|nav|pre|section|span|strong|table"
_FRAGMENT = re.compile(_PROLOGUE + rf"<(?:{_OPENERS})[\s>/].*</", re.IGNORECASE | re.DOTALL)
# Marks for these, like escapes, would stand inside a value, or between it and its label, when the redactor reads.
_INLINE = ["a", "b", "code", "del", "em", "i", "img", "kbd", "s", "samp", "strong"]
_EXTRA = "{} needs an extra. Install memveil with [documents]."


def as_text(document: Given, readers: Mapping[str, Callable[[bytes], str]], media_type: str | None = None) -> str:
    """A str is the text itself. A file is known by how it begins, unless the app has a reader for its media type."""
    if isinstance(document, os.PathLike):
        media_type = mimetypes.guess_type(Path(document).name)[0]
        try:
            with Path(document).open("rb") as file:
                document = file.read(LARGEST + 1)
        except OSError as error:
            raise InputError(f"The document can't be read ({error.strerror}). Check its path.") from None
    if not isinstance(document, str | bytes) or len(document) > LARGEST:
        raise InputError(f"A document is a str, bytes or a Path, of up to {LARGEST // 2**20} MB. Split a larger one.")
    if isinstance(document, bytes):
        own = next((read for pattern, read in readers.items() if fnmatch(media_type or "", pattern)), None)
        document = _by_the_app(own, document) if own else _of_a_file(document)
    if re.match(r"\W{0,4}\{\\rtf\d", document):
        raise InputError(_UNREADABLE.format("RTF"))
    text = re.sub(r"\r\n?", "\n", document.lstrip("\ufeff"))
    text = whole_characters(text)
    if _PAGE.match(text) or (_FRAGMENT.match(text) and not re.search(r"^#{1,6} ", text, re.MULTILINE)):
        text = _of_html(text)
    if not text.strip() or len(text) > LARGEST:
        raise InputError("The document has no text, or too much. If it is a scan, have its text recognised first.")
    return text


def whole_characters(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _of_a_file(data: bytes) -> str:
    if kind := next((kind for start, kind in _KINDS.items() if re.match(start, data, re.DOTALL)), None):
        raise InputError(_UNREADABLE.format(kind))
    if data.startswith(b"PK\x03\x04"):
        return _of_word(data)
    if _IMAGE.match(data):
        return text_in_an_image(data)
    return _of_a_pdf(data) if b"%PDF-" in data[:1024] else "".join(pieces(io.BytesIO(data), "The document"))


def _by_the_app(read: Callable[[bytes], str], data: bytes) -> str:
    try:
        text = read(data)
    except Exception as error:  # noqa: BLE001 - it may raise anything, and quote the file
        failure = type(error).__name__
    else:
        if isinstance(text, str):
            return text
        failure = "it gave no str"
    raise InputError(f"The app's own reader failed on the file ({failure}). Fix it.")


def _of_word(data: bytes) -> str:
    try:
        import mammoth
    except ImportError:
        raise InputError(_EXTRA.format("Word")) from None
    try:
        members = zipfile.ZipFile(file := io.BytesIO(data)).infolist()
        folders = {each.filename.partition("/")[0] for each in members}
        if "word" not in folders:
            raise InputError(
                _UNREADABLE.format(next((k for f, k in _IN_A_ZIP.items() if f in folders), "a zip archive"))
            )
        if sum(each.file_size for each in members if each.filename.endswith((".xml", ".rels"))) > _LARGEST_UNPACKED:
            raise InputError(f"The Word file unpacks to over {_LARGEST_UNPACKED // 2**20} MB. Split it.")
        html = mammoth.convert_to_html(file, convert_image=lambda _: [], include_embedded_style_map=False).value
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - a damaged file can make the parser raise anything
        raise InputError(f"The Word file can't be read ({type(error).__name__}). Save it anew.") from None
    return _of_html(html)


def _of_a_pdf(data: bytes) -> str:
    try:
        from pypdf import PdfReader
    except ImportError:
        raise InputError(_EXTRA.format("PDF")) from None
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        if len(pages := PdfReader(io.BytesIO(data)).pages) > MOST_PAGES:
            raise InputError(f"The PDF has over {MOST_PAGES:,} pages. Split it.")
        return "\n\n".join(page.extract_text() for page in pages)
    except InputError:
        raise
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
