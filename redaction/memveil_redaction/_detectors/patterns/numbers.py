"""Runs of digits, however they are grouped: cards, accounts, government ids and phones."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import luhn
from stdnum.cn import ric

from memveil_redaction._detectors.patterns.labels import Label, label_around, stands_before
from memveil_redaction._detectors.patterns.phones import is_phone
from memveil_redaction._detectors.presidio import recognises
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_MACHINE_VALUE = re.compile(
    r"""(?<![0-9A-Za-z])(?:
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}                 # UUID
      | (?=\d*+[a-f]++\d++[a-f])[0-9a-f]{7,128}+                    # hash
      | (?<![\d.-])(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d(?![-.]?\d)(?:[T\ ]\d\d:\d\d[\d:.,+Z-]{0,20}+)?
      | (?<![\d.-])[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d(?![-.]?\d)
      | [0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?
    )(?![0-9A-Za-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_RUN = re.compile(
    r"(?:\(?\+ ?|\((?=\d{1,5}\)))?\d++(?>(?:\) ?[-.]?| ?-? ?\(| ?[-–—/·•_*|] ?|, (?=\d{4}(?:, \d{4}|(?<=\d{4}, \d{4}, \d{4})))|[.,]|[ \t]{1,3}|\n(?=\d{4}\b))\d++)*+"
)
_GROUP = re.compile(r"\d+")
_EXTENSION = re.compile(r" ?(?:x|ext\.?|转|轉) ?\d{1,6}(?![\dA-Za-z])", re.IGNORECASE)
_ISSUER = re.compile(r"[3-6]|2[2-7]|8[12]|(?:1800|2131)\d{11}$")
_DECIMAL = re.compile(r"\d+\.\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+,\d+")
_RESIDENT_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx]")
_SECURITY_CODE = re.compile(
    r"[ ,|]{1,3}(?:exp\w{0,5}[ :.]{0,2})?[01]?\d ?[/|] ?(?:20)?\d\d[ ,|]{1,3}(\d{3,4})(?!\d)", re.IGNORECASE
)
_UNIONPAY = re.compile(r"62\d\d(?: \d{4}){3}(?: \d{3})?")  # not all of them have a checksum
_IN_A_CARDS_GROUPS = re.compile(r"\d{4}(?:\D{1,3}\d{4}){2}\D{1,3}\d{3,4}(?:\D{1,3}\d{1,3})?|\d{4}\D\d{6}\D\d{5}")
_ORDER_NUMBER = re.compile(r"\d{3}-\d{7}-\d{7}")  # one in ten has a card's checksum
_SSN = re.compile(r"\d{3}([- .])\d\d\1\d{4}")
_MOST_DIGITS = 34


class Numbers:
    """Reads each run once, and decides by its checksum, its shape and what the text calls it."""

    name = "numbers"
    types = frozenset({"CARD", "BANK_ACCOUNT", "GOVERNMENT_ID", "PHONE"})

    def find(self, text: str) -> Iterator[Span]:
        text = _in_digits(text)
        if not _GROUP.search(text):
            return
        text = _MACHINE_VALUE.sub(lambda match: "~" * len(match[0]), text)
        for run in _RUN.finditer(text):
            if len(run[0]) < 6:
                continue
            label = label_around(text, *run.span())
            whole = _whole(text, *run.span(), label)
            if not whole and (_DECIMAL.fullmatch(run[0]) or label.names("harmless")):
                continue
            for span in [whole] if whole else _within(text, run, label):
                yield span
                if span.type == "CARD" and (code := _SECURITY_CODE.match(text, span.end)):
                    yield Span(*code.span(1), "SECRET")


def _in_digits(text: str) -> str:
    """Numbers that are dictated a character to a digit, in digits."""
    runs, digits = _spoken_digits()
    return runs.sub(lambda run: run[0].translate(digits), text)


@cache
def _spoken_digits() -> tuple[re.Pattern[str], dict[int, str]]:
    digits = {ord(word[0]): word[1] for word in LEXICON.words("spoken_digits")}
    return re.compile(f"[{''.join(map(chr, digits))}]{{7,}}"), digits


def _whole(text: str, start: int, end: int, label: Label) -> Span | None:
    written = text[start:end]
    digits = "".join(_GROUP.findall(written))
    if len(digits) > _MOST_DIGITS:
        return None
    check_letter = text[end : end + 1] if text[end : end + 1] in ("X", "x") else ""
    if _RESIDENT_ID.fullmatch(number := digits + check_letter) and (
        not label.names("harmless") or ric.calc_check_digit(number) == number[-1].upper()
    ):
        return Span(start, end + len(check_letter), "GOVERNMENT_ID")
    if _DECIMAL.fullmatch(written) and not label.names("phone"):
        return None
    if len(digits) < 11 and _is_amount(text, start, end):  # a longer number is rarely an amount, whatever follows it
        return None
    if type_ := _by_label(digits, label) or _by_shape(text, start, written, digits, label):
        extension = _EXTENSION.match(text, end) if type_ == "PHONE" else None
        return Span(start, extension.end() if extension else end, type_)
    return None


def _is_amount(text: str, start: int, end: int) -> bool:
    start -= text[start - 1 : start] == " "
    return bool(LEXICON.cue("unit_after", " ?{}").match(text, end)) or stands_before("currency_before", text, start, 4)


def _by_label(digits: str, label: Label) -> str | None:
    if label.kind == "card" and 12 <= len(digits) <= 19:
        return "CARD"
    if label.kind == "government_id" and (6 if label.close else 8) <= len(digits) <= 20:
        return "GOVERNMENT_ID"
    if label.kind == "bank_account" and len(digits) >= (6 if label.close else 12):
        return "CARD" if _is_card(digits) else "BANK_ACCOUNT"
    return None


def _by_shape(text: str, start: int, written: str, digits: str, label: Label) -> str | None:
    if label.names("harmless"):
        return "CARD" if len(digits) >= 15 and _is_card(digits) and _IN_A_CARDS_GROUPS.fullmatch(written) else None
    if (
        (_is_card(digits) or _UNIONPAY.fullmatch(written))
        and not written.lstrip("(").startswith("+")
        and len(digits) >= 13
        and not _ORDER_NUMBER.fullmatch(written)
    ):
        return "CARD"
    # Digits that continue a word or a code, as in INV-2024-000123, belong to it.
    if (
        not label.close
        and written[0].isdigit()
        and re.search(r"[A-Za-z][-_/.]?$|[#=~]$", text[max(start - 2, 0) : start])
    ):
        return None
    if label.kind != "phone":
        if _SSN.fullmatch(written) and ("-" in written or recognises("UsSsnRecognizer", written)):
            return "GOVERNMENT_ID"
        if re.fullmatch(r"[4-7]\d\d \d{3} \d{4}", written) and recognises("NhsRecognizer", written):
            return "GOVERNMENT_ID"
    return "PHONE" if is_phone(written, digits, label) else None


def _within(text: str, run: re.Match[str], label: Label) -> Iterator[Span]:
    """Values that share a run with other digits: a card and its expiry date, or a row of phones."""
    groups = [group.span() for group in _GROUP.finditer(text, *run.span())]
    index = 0
    while index < len(groups):
        taken = 1
        for count in (4, 5, 3, 2, 1, 6):  # a card's usual groupings first
            if index + count > len(groups) or count == len(groups):
                continue
            start, end = groups[index][0] if index else run.start(), groups[index + count - 1][1]
            if _stands_out(text, start, end, label) and (span := _whole(text, start, end, label)):
                yield span
                taken = count
                break
        index += taken


_USUAL_GROUPING = re.compile(
    r"(?P<card>\d{4}(\D{1,3})\d{4}\2\d{4}\2\d{4}(?:\2\d{3})?|\d{4}(\D)\d{6}\3\d{4,5}|\d{13,19})"
    r"|\d{17}|1[3-9]\d(?:\d{8}|(\D)\d{4}\4\d{4})|\d{3}([-.])\d{2,3}\5\d{4}|0\d{2,3}-\d{7,8}|0\d{9,10}|\(?\+[\d ().-]{10,18}"
)


def _stands_out(text: str, start: int, end: int, label: Label) -> bool:
    usual = _USUAL_GROUPING.fullmatch(text, start, end)
    if not usual or re.match(r"\d\.\d", text[max(start - 2, 0) : start + 1]):
        return False
    digits = "".join(_GROUP.findall(usual[0]))
    return not usual["card"] or label.kind == "card" or _is_card(digits) or bool(_RESIDENT_ID.match(text, start))


def _is_card(digits: str) -> bool:
    # Not Presidio's card recognizer: it misses 19 digits, and numbers that begin with 2.
    if len(digits) == 15 and not digits.startswith(
        ("34", "37", "1800", "2131")
    ):  # a phone's IMEI has the same checksum
        return False
    return 12 <= len(digits) <= 19 and bool(_ISSUER.match(digits)) and luhn.is_valid(digits)
