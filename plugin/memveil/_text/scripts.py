"""One spelling for punctuation and for Chinese characters, and which script a text is in."""

import re
import unicodedata

from memveil_redaction._interface.language import chinese

_STRAIGHT = str.maketrans(dict.fromkeys("‘’‛ʼ´′", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑", "-"))
_OTHER_SCRIPT = re.compile(r"(?![\x00-\u036f\u1e00-\u1eff\uff21-\uff5a])[^\W\d_]")


def normalise_punctuation(text: str) -> str:
    """The text with full-width and curly punctuation made plain, at the same offsets."""
    return re.sub("[！-～\u3000\xa0]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text.translate(_STRAIGHT))


def plain(text: str) -> str:
    return normalise_punctuation(text) if text.isascii() else chinese.simplified(normalise_punctuation(text))


def is_latin(text: str) -> bool:
    """Whether it has no letter of another script. Accents, curly quotes and emoji change nothing."""
    return not _OTHER_SCRIPT.search(text)
