"""The ways in which one value may be written, so that a masked value is found by any of them."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import islice, product

from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._normalise import Normalised

_PHONE = re.compile(r"\(?\+?[\d\s().\-/]+")
_MOST_SPELLINGS = 512


def folded(text: str) -> str:
    """In lower case and simplified Chinese, without accents, and with single spaces."""
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", Normalised(text).text))
    return " ".join(chinese.simplified(letters).casefold().split())


def aliases(type_: str, value: str) -> list[str]:
    """What all spellings of a value share. A digest of each is kept with its placeholder."""
    if type_ == "PERSON":
        return ["name:" + re.sub("(?<=[aou])e", "", folded(without_titles(value)))]  # Müller is also Mueller
    if type_ == "PHONE":
        digits = re.sub(r"\D", "", re.split(r"[^\W\d]|[#,;]", folded(value))[0])  # less any extension
        return [f"line:{digits[-7:]}", *[f"phone:{digits[-10:]}"] * (len(digits) >= 10)] if len(digits) >= 7 else []
    if type_ != "ADDRESS":
        return []
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=\d) (?=[a-d] )|(?<=str)asse\b", "", folded(value)))
    spelled_out = " ".join(address_forms(word)[0] for word in words)
    found = [f"address:{spelled_out}"]
    for line in filter(None, (pattern.search(spelled_out) for pattern in LEXICON.patterns("street_line"))):
        found += [f"street:{line['street']}", *[f"house:{line['number']} {line['street']}"] * bool(line["number"])]
    return found


def without_titles(name: str) -> str:
    """And with the given name first, if a comma has put it last."""
    words = " ".join(reversed(name.split(",", 1))).split()
    return " ".join(word for word in words if word.lower().rstrip(".") not in LEXICON.words("titles")) or name


def address_forms(word: str) -> list[str]:
    """A word of an address in full, and then its short forms."""
    return _address_forms().get(word, [word])


def address_spellings(value: str) -> Iterator[str]:
    """For placeholders that were stored without aliases: the address, and each start of it, with any short forms."""
    words = Normalised(value).text.casefold().replace(",", " ").split()
    choices = [
        dict.fromkeys([word, *(form + stop for form in forms for stop in ("", "."))] if len(forms) > 1 else [word])
        for word, forms in ((word, address_forms(word.rstrip("."))) for word in words)
    ]
    ends = {len(words), *(at + 1 for at, each in enumerate(choices) if at > 1 and len(each) > 1)}
    for end in ends:
        yield from map(" ".join, islice(product(*choices[:end]), _MOST_SPELLINGS))


def national_numbers(value: str) -> dict[str, list[int]]:
    """If the value is a phone number: its digits less any prefix, each with the country codes that it may have."""
    import phonenumbers

    digits = re.sub(r"\D", "", value := Normalised(value).text.strip())
    if not _PHONE.fullmatch(value) or not 7 <= len(digits) <= 17:
        return {}
    is_international = "+" in value or digits.startswith("00")
    found = {} if is_international else {digits.removeprefix("0"): list(phonenumbers.COUNTRY_CODE_TO_REGION_CODE)}
    try:
        number = phonenumbers.parse("+" + digits.removeprefix("00"))
    except phonenumbers.NumberParseException:
        return found or {digits: []}
    if is_international or (len(digits) > 10 and phonenumbers.is_possible_number(number)):
        found[str(number.national_number)] = [number.country_code or 0]
    return found


def phone_spellings(value: str) -> Iterator[str]:
    """The digits of a phone number, as it is dialled at home and from abroad."""
    for national, countries in national_numbers(value).items():
        starts = ["", *(f"{abroad}{country}" for country in countries for abroad in ("", "00", "011"))]
        yield from (start + trunk + national for start in starts for trunk in ("", "0"))


@cache
def _address_forms() -> dict[str, list[str]]:
    return {word: group for group in LEXICON.groups("address_abbreviations") for word in group}
