"""Where a value is mentioned: surely, in any of its spellings, or only possibly."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memveil._languages import CUES
from memveil._recall.mentions import other_values_in
from memveil._recall.terms import terms_in
from memveil_redaction._detectors.custom import Values
from memveil_redaction._engine import Engine
from memveil_redaction._languages.lexicon import HAN, LEXICON
from memveil_redaction._placeholder_map import name_parts
from memveil_redaction._redacted import Placeholder
from memveil_redaction._spellings import (
    address_forms,
    address_spellings,
    aliases,
    folded,
    national_numbers,
    phone_spellings,
    without_titles,
)
from memveil_retention._model.record import Record
from memveil_retention._records.cache import RecordCache

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrtbf])")
_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+")
_ONLY_WORDS = re.compile(r"[^\W_](?:[^\W_]|[ ,.'-]){0,200}")  # not "C++", and not an e-mail address
_HAN_NAME = re.compile(rf"[{HAN}]{{2,4}}")
_LONGEST_VALUE = 200  # characters of a name, a phone or an address
_DATE = re.compile(r"(?=.*(?<!\d)(?:19|20)\d\d(?!\d))(?:\D{0,12}\d{1,4}){2,3}\D?")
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


@dataclass(frozen=True, repr=False)
class Mentions:
    """Those of one value among one subject's records."""

    cache: RecordCache
    value: str
    redactor: Engine

    def holds(self, record: Record) -> bool:
        texts = filter(None, (record.content.text, record.content.attributes.quote))
        return any(not self._named.isdisjoint(text.placeholders) or self.in_words(text.text) for text in texts)

    def likely_holds(self, record: Record) -> bool:
        """It has a part of the value, as "Ms Chen" has of Maria Chen, or another form of each word."""
        text = record.content.text
        if not self._likely.isdisjoint(text.placeholders) or any(each(text.text) for each in self._name_parts):
            return True
        return bool(self._terms) and self._terms <= set(terms_in(unescaped(text.text)))

    def may_hold(self, record: Record) -> bool:
        """It has another name with a part of this one, or an address that could not be compared."""
        return not self._namesakes.isdisjoint(record.content.text.placeholders)

    @cached_property
    def in_words(self) -> Mention:
        return Mention(self.value, is_a_name=bool(self._people))

    @cached_property
    def _name(self) -> str:
        return without_titles(self.value[:_LONGEST_VALUE])

    @cached_property
    def _people(self) -> set[Placeholder]:
        """A lone word is everyone who has it in their name, unless a title says that it is one person."""
        placeholders, (first, *rest) = self.cache.values.placeholders, self._name.split()
        found = placeholders.with_given_name(first).intersection(*map(placeholders.candidates, rest)) if rest else set()
        found.update(placeholders.candidates(first) if first == self.value.strip() else ())
        found.update(filter(None, (placeholders.exactly("PERSON", each) for each in (self._name, folded(self._name)))))
        return found | placeholders.with_alias(*aliases("PERSON", self._name))

    @cached_property
    def _named(self) -> set[Placeholder]:
        cache, placeholders, short = self.cache, self.cache.values.placeholders, self.value[:_LONGEST_VALUE]
        spellings = [
            *((type_, self.value) for type_ in {each.type for each in cache.values.record_ids}),
            *(("PHONE", each) for each in phone_spellings(short)),
            *(("ADDRESS", each) for each in address_spellings(short)),
        ]
        whole, *lines = aliases("ADDRESS", short)  # the last is the narrowest: with a number, only that house
        is_only_a_line = bool(lines) and len(whole.partition(":")[2]) - len(lines[-1].partition(":")[2]) < 4  # no town
        shared = [whole, *lines[-1:] * is_only_a_line, *aliases("PHONE", short)[1:] * bool(national_numbers(short))]
        return {
            *self._people,
            *other_values_in(self.value, placeholders, self.redactor),
            *filter(None, (placeholders.exactly(*each) for each in spellings)),
            *(each for alias in shared for each in placeholders.with_alias(alias)),
            *(each.content.placeholder for each in cache.records.values() if self.in_words(each.content.value)),
        }

    @cached_property
    def _likely(self) -> set[Placeholder]:
        placeholders, short, words = self.cache.values.placeholders, self.value[:_LONGEST_VALUE], self._name.split()
        shared = [*aliases("ADDRESS", short)[1:][-1:], *aliases("PHONE", short)[:1] * bool(national_numbers(short))]
        return {
            *filter(None, (placeholders.exactly("PERSON", each) for each in _short_names(self._name))),
            *set(placeholders.candidates(words[0])).intersection(*map(placeholders.candidates, words[1:])),
            *(each for alias in shared for each in placeholders.with_alias(alias)),
            *(each for each in self.cache.values.record_ids if each.type == "BIRTH_DATE" and _DATE.fullmatch(short)),
        }

    @cached_property
    def _name_parts(self) -> list[Mention]:
        """For a short name that the detectors missed. A word such as "will" or a lone 陈 says too little."""
        common = LEXICON.words("common_words") | LEXICON.words("function_words")
        names = (each for each in _short_names(self._name) if len(each) > 1 and each.lower() not in common)
        return [Mention(each, is_a_name=True) for each in names] if self._people else []

    @cached_property
    def _terms(self) -> set[str]:
        """None for a phrase with a word such as "the", or for a text that is longer than any one value."""
        terms = terms_in(self.value) if len(self.value) <= _LONGEST_VALUE else []
        return set(terms) if len(terms) >= len(_WORD.findall(self.value)) else set()

    @cached_property
    def _namesakes(self) -> set[Placeholder]:
        placeholders, is_an_address = self.cache.values.placeholders, len(aliases("ADDRESS", self.value)) > 1
        namesakes = {each for part in name_parts(self._name) for each in placeholders.candidates(part)}
        return namesakes | (placeholders.without_aliases("ADDRESS") if is_an_address else set())


def unescaped(text: str) -> str:
    """Cards, items and tool calls are JSON, where a word may follow an escape or be made of them."""
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)


def _short_names(name: str) -> Iterator[str]:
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
    if not re.fullmatch("[a-z]{3,}", word) or word in CUES.words("not_plurals") | CUES.words("stop_words"):
        return set()
    forms = {each for pair in CUES.groups("irregular_plurals") if word in pair for each in pair}
    forms |= {re.sub("(?<![aeiou])y$", "ie", re.sub("(?:[sxzo]|[cs]h)$", r"\g<0>e", word)) + "s", word + "s"}
    forms |= {re.sub(*rule, word) for rule in (("(?<!s)s$", ""), ("ies$", "y"), ("([sxzo]|[cs]h)es$", r"\1"))}
    return {each for each in forms if len(each) > 2} - CUES.words("not_plurals") - CUES.words("stop_words")
