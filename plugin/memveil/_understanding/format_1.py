"""Traits for the statements of format 1, which stored none.

That format worked out on each read whether a statement ends its fact. These patterns give the answers that it gave,
so that its facts stand as they did. They never change, and nothing else may use them.
"""

import re
from dataclasses import replace
from datetime import datetime

from memveil._text.scripts import plain
from memveil._text.words import terms_with_meaning
from memveil._understanding.protocols import Reader
from memveil_redaction import DetectorError, Redacted
from memveil_retention._interface.records import Traits

_RETIRES = re.compile(
    r"i(?:.ve| have)? (?:just )?(?:quit|left|lost) my job\W*$|i(?:'ve| have)? (?:outgr[oe]wn?|stopped being)\b"
    r"|(?:i'?m|i am|we'?re|we are) (?:no longer|not(?! sure| certain)(?=.{1,50}any ?more))\b"
    r"|(?:i|we) (?:no longer|(?:don'?t|do not)(?=.{1,50}any ?more)) "
    r"(?:work|live|have|own|run|need|take|drive|study|sell|manage|keep|follow)\b"
    r"|(?:my|our) [\w\[\] ]{1,30}(?:is|are) no longer\b|我(?:已经|刚)?(?:辞职|离职|失业)了\W*$"
    r"|我们?(?:现在|已经)*(?:不再(?:是|在|需要|住|对|养|做|吃素)"
    r"|不(?:是|在|需要|住|养|做|吃素|.{0,8}过敏).{0,12}了\W*$)",
    re.IGNORECASE,
)
_NAMES_ITS_SUCCESSOR = re.compile(
    r"\b(?:instead of|rather than|no longer in|from .{1,40} to)\b|, not |了,|不是.{1,12},"
)
_RULES_OUT = re.compile(r"(?:stop|quit|don'?t|do not|never) |(?:以后)?(?:不要|别)", re.IGNORECASE)


def traits_of(reader: Reader, text: Redacted, kind: str, at: datetime) -> Traits:
    words = plain(text.text)
    try:
        traits = reader.as_claim(text, at).traits
    except DetectorError:  # the store must open with no model too
        traits = Traits(is_safety=kind == "constraint")
    return replace(
        traits,
        fullness=len(terms_with_meaning(words)),
        retires=bool(_RETIRES.match(words)) and not _NAMES_ITS_SUCCESSOR.search(words),
        rules_out=kind == "rule" and bool(_RULES_OUT.match(words)),
    )
