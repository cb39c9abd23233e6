"""Which words of a message may be a request of the user's own."""

import re

from memveil._text.scripts import normalise_punctuation
from memveil._understanding.requests import RULES

MARKED_AS_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'"[^"\n]{12,}"|"(?=[^"\n]*[\u3040-\u9fff])[^"\n]{6,}"|[「«„][^」»"\n]{6,}[」»"]')


def own_words(text: str) -> str:
    """The text less what is quoted or pasted, at the same offsets."""
    text = normalise_punctuation(text)
    if pasted := RULES.cue("pasted_after").search(text):
        text = text[: pasted.end()]
    text = MARKED_AS_PASTED.sub(_blanked, text)
    return _QUOTED.sub(
        lambda found: found[0] if found[0] == text.strip() and found[0][0] == '"' else _blanked(found), text
    )


def _blanked(found: re.Match[str]) -> str:
    return "~" * len(found[0])
