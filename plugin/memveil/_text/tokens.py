"""How many tokens a text takes, by an estimate that errs high for today's tokenizers."""

import re

# A token for up to five letters or two digits, and for each other mark.
_TOKEN = re.compile(r"[a-z]{1,5}|[A-Z][a-z]{1,4}|[A-Z]{1,2}|[0-9]{1,2}|[!-~\n]| {2,8}")


def tokens(text: str) -> int:
    """Beyond ASCII, a token for two bytes: so three for two Chinese characters."""
    wide = len(text.encode(errors="replace")) - len(text.encode("ascii", errors="ignore"))
    return len(_TOKEN.findall(text)) + (wide + 1) // 2 + 1
