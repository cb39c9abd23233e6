"""The scripts in which the redactor has been measured."""

import logging
import re
import unicodedata
from functools import cache

from memveil_redaction._languages.lexicon import LEXICON

log = logging.getLogger("memveil")


def unmeasured_script(text: str) -> str | None:
    """Its name, if a word of the text is in a script that no language file gives as `measured`."""
    word = None if text.isascii() else _unmeasured_word().search(text)
    return unicodedata.name(word[0][0], "unknown").split()[0].title() if word else None


@cache
def warn_of(script: str) -> None:
    """Once in a process."""
    log.warning(
        "memveil: some text is in the %s script, in which the redactor has not been measured. Names, addresses and "
        "passwords in it may be stored. Try it on a sample, and add entity_model= or patterns= if need be.",
        script,
    )


@cache
def _unmeasured_word() -> re.Pattern[str]:
    letter = rf"(?!{LEXICON.source('measured')})[^\W\d_\U0001d400-\U0001d7ff]"  # less the styled Latin ones
    return re.compile(rf"(?:{letter}[^\w\x00-\x7f\u2000-\uffff]{{0,2}}){{3}}")
