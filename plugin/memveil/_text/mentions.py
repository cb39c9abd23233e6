"""Finds a value in a text, however either is written."""

import re
from collections.abc import Iterator

from memveil._text import LANGUAGES
from memveil_redaction._interface.language import (
    HAN,
    LEXICON,
    address_forms,
    folded,
    name_parts,
    national_numbers,
    without_titles,
)
from memveil_redaction._interface.redacting import Values

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrtbf])")
_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+")
_ONLY_WORDS = re.compile(r"[^\W_](?:[^\W_]|[ ,.'-]){0,200}")  # not "C++", and not an e-mail address
_HAN_NAME = re.compile(rf"[{HAN}]{{2,4}}")
_LETTER = rf"[^\W_{HAN}]"


class Mention:
    """Tells whether a text holds a value as whole words.

    Case, accents, spacing, a plural, an address's short forms and a phone's prefixes make no difference. Nor does a
    full name's title.
    """

    def __init__(self, value: str, *, is_a_name: bool = False) -> None:
        self._exactly = Values("forget", {(plain := folded(value)): ""})
        sources = [*map(_phone_pattern, national_numbers(value))]
        if not sources and _ONLY_WORDS.fullmatch(plain):
            bare = _WORD.findall(folded(without_titles(value))) if is_a_name else []
            spellings = [_WORD.findall(plain), *[bare] * (len(bare) > 1)]  # without its title, "Ms Chen" is any Chen
            sources = [_words_pattern(words, is_a_name=is_a_name) for words in spellings]
        self._otherwise = re.compile("|".join(sources) or "(?!)")

    def __call__(self, text: str) -> bool:
        texts = map(folded, {text, unescaped(text)})
        return any(any(self._exactly.find(each)) or self._otherwise.search(each) for each in texts)


def unescaped(text: str) -> str:
    """Cards, items and tool calls are JSON, where a word may follow an escape or be made of them."""
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)


def short_names(name: str) -> Iterator[str]:
    yield from (parts := name_parts(name))
    if _HAN_NAME.fullmatch(name):
        surname = name[: 2 if len(name) == 4 else 1]
        yield from (surname + title for title in ("", *LEXICON.words("name_titles")))
        yield from (prefix + surname for prefix in LEXICON.words("nickname_prefixes"))
    elif parts:
        yield from (f"{parts[-1]}s", f"{parts[0]} {parts[-1]}")
        for stop in ("", "."):
            yield from (f"{lead}{stop} {parts[-1]}" for lead in (parts[0][0], *LEXICON.words("titles")))
            yield f"{parts[0]} {parts[-1][0]}{stop}"


def _phone_pattern(national: str) -> str:
    """A short number may be the end of another, so nothing may stand before it."""
    return r"(?<![1-9])" * (len(national) < 9) + r"[\s().\-/]{0,3}".join(national) + r"(?!\d)"


def _words_pattern(words: list[str], *, is_a_name: bool) -> str:
    def forms(word: str) -> str:
        short = address_forms(word) if len(words) > 1 and not is_a_name else []  # alone, "St" may be a saint
        gap = "[ -]?" if any(map(str.isdigit, word)) and not word.isdigit() else "-?"  # as in AB12 CDE, and e-mail
        spellings = {word, *short, *([] if is_a_name else _other_numbers(word))}
        return "|".join(gap.join(map(re.escape, each)) for each in spellings)

    start, end = (not _HAN_NAME.match(each * 2) for each in (words[0][0], words[-1][-1]))
    return f"(?<!{_LETTER})" * start + r"[ ,.'-]{0,3}".join(f"(?:{forms(w)})" for w in words) + f"(?!{_LETTER})" * end


def _other_numbers(word: str) -> set[str]:
    """The singular of an English plural, or the plural of a singular. A form that is no word matches nothing."""
    if not re.fullmatch("[a-z]{3,}", word) or word in LANGUAGES.words("not_plurals") | LANGUAGES.words("stop_words"):
        return set()
    forms = {each for pair in LANGUAGES.groups("irregular_plurals") if word in pair for each in pair}
    forms |= {re.sub("(?<![aeiou])y$", "ie", re.sub("(?:[sxzo]|[cs]h)$", r"\g<0>e", word)) + "s", word + "s"}
    forms |= {re.sub(*rule, word) for rule in (("(?<!s)s$", ""), ("ies$", "y"), ("([sxzo]|[cs]h)es$", r"\1"))}
    return {each for each in forms if len(each) > 2} - LANGUAGES.words("not_plurals") - LANGUAGES.words("stop_words")
