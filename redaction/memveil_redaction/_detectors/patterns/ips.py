"""IP addresses, v4 and v6."""

import ipaddress
import re
from collections.abc import Iterator

from memveil_redaction._detectors.patterns.labels import stands_before
from memveil_redaction._detectors.presidio import recognises
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_V4 = r"\d{1,3}(?:\.\d{1,3}){3}"
_CANDIDATE = re.compile(
    rf"(?<![\w.])(?:(?P<v4>{_V4})(?![\w]|\.\d|-[A-Za-z])|(?:[0-9a-f]{{0,4}}:){{2,7}}(?:{_V4}|[0-9a-f]{{1,4}}|:)(?!\w))",
    re.ASCII | re.IGNORECASE,
)


class IpAddresses:
    """Leaves versions alone, and addresses that are the same on every machine, such as 127.0.0.1."""

    name = "ips"
    types = frozenset({"IP"})

    def find(self, text: str) -> Iterator[Span]:
        for match in _CANDIDATE.finditer(text):
            try:
                address = ipaddress.ip_address(match[0])
            except ValueError:
                continue
            if address.is_loopback or address.is_unspecified or match[0].startswith("255."):
                continue
            # A short one with "::" may be code, as in a[1::2] or Add::Face.
            plausible = not _is_version(match) if match["v4"] else len(match[0]) >= 7 and re.search(r"\d", match[0])
            if plausible and recognises("IpRecognizer", match[0]):
                yield Span(*match.span(), "IP")


def _is_version(match: re.Match[str]) -> bool:
    text, start = match.string, match.start()
    if LEXICON.cue("ip_before").search(text, max(start - 30, 0), start):
        return False
    first, second, third, _ = map(int, match[0].split("."))
    is_small = first <= 30 and first != 10 and second <= 20 and third <= 50 and len(set(match[0].split("."))) > 1
    if is_small and stands_before("product_before", text, start):
        return not LEXICON.cue("traffic_before").search(text, max(start - 40, 0), start) or stands_before(
            "version_before", text, start
        )
    return stands_before("version_before", text, start) or bool(
        re.match(r" ?(?:version|release|版)", text[match.end() : match.end() + 9])
    )
