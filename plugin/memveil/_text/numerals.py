"""Numbers as people write them."""

import re

CHINESE = "零一二两三四五六七八九十百千万"
_DIGITS = dict(zip("零一二三四五六七八九", range(10), strict=True)) | {"两": 2}
_PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10_000}


def number_in(word: str) -> int | None:
    """The value of digits or of Chinese numerals, such as 一百八十 or 五千五."""
    if re.fullmatch(r"[0-9]{1,18}", word):
        return int(word)
    if not word or word.strip(CHINESE):
        return None
    total, digit, place = 0, 0, 10
    for character in word:
        if character == "万":
            total, digit, place = (total + digit) * 10_000, 0, 10_000
        elif character in _PLACES:
            total, digit, place = total + (digit or 1) * _PLACES[character], 0, _PLACES[character]
        else:
            digit, place = _DIGITS.get(character, 0), 10 if character == "零" else place
    return total + digit * place // 10
