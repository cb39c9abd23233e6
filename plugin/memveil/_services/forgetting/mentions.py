"""Where a value is mentioned: surely, in any of its spellings, or only possibly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from memveil._recall.known_values import other_values_in
from memveil._text.mentions import Mention, short_names, unescaped
from memveil._text.terms import terms_in
from memveil_redaction import Redacted
from memveil_redaction._interface.language import (
    LEXICON,
    address_spellings,
    aliases,
    folded,
    name_parts,
    national_numbers,
    phone_spellings,
    without_titles,
)
from memveil_redaction._interface.redacting import Engine, Placeholder
from memveil_retention._interface.records import Record, RecordCache

_LONGEST_VALUE = 200  # characters of a name, a phone or an address
_DATE = re.compile(r"(?=.*(?<!\d)(?:19|20)\d\d(?!\d))(?:\D{0,12}\d{1,4}){2,3}\D?")


@dataclass(frozen=True, repr=False)
class Mentions:
    """Those of one value among one subject's records."""

    cache: RecordCache
    value: str
    redactor: Engine
    verdicts: Mapping[str, bool] = field(default_factory=dict)  # an officer's, by the record's id

    def holds(self, record: Record) -> bool:
        if record.id in self.verdicts:
            return self.verdicts[record.id]
        texts = filter(None, (record.content.text, record.content.attributes.quote))
        return any(map(self.is_in, texts))

    def is_in(self, text: Redacted) -> bool:
        return not self._named.isdisjoint(text.placeholders) or self.in_words(text.text)

    def may_be_in(self, text: Redacted) -> bool:
        return self._is_likely_in(text) or not self._namesakes.isdisjoint(text.placeholders)

    def restored_in(self, text: Redacted) -> str:
        """With the value in the place of its own placeholders."""
        return text.restore(dict.fromkeys(self._named, self.value))

    def likely_holds(self, record: Record) -> bool:
        """It has a part of the value, as "Ms Chen" has of Maria Chen, or another form of each word."""
        return record.id not in self.verdicts and self._is_likely_in(record.content.text)

    def _is_likely_in(self, text: Redacted) -> bool:
        if not self._likely.isdisjoint(text.placeholders) or any(each(text.text) for each in self._name_parts):
            return True
        return bool(self._terms) and self._terms <= set(terms_in(unescaped(text.text)))

    def may_hold(self, record: Record) -> bool:
        """It has another name with a part of this one, or an address that could not be compared."""
        return record.id not in self.verdicts and not self._namesakes.isdisjoint(record.content.text.placeholders)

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
        vault = (each for each in cache.records.values() if each.header.layer == "vault")
        return {
            *self._people,
            *other_values_in(self.value, placeholders, self.redactor),
            *filter(None, (placeholders.exactly(*each) for each in spellings)),
            *(each for alias in shared for each in placeholders.with_alias(alias)),
            *(each.content.placeholder for each in vault if self.in_words(each.content.value)),
        }

    @cached_property
    def _likely(self) -> set[Placeholder]:
        placeholders, short, words = self.cache.values.placeholders, self.value[:_LONGEST_VALUE], self._name.split()
        shared = [*aliases("ADDRESS", short)[1:][-1:], *aliases("PHONE", short)[:1] * bool(national_numbers(short))]
        return {
            *filter(None, (placeholders.exactly("PERSON", each) for each in short_names(self._name))),
            *set(placeholders.candidates(words[0])).intersection(*map(placeholders.candidates, words[1:])),
            *(each for alias in shared for each in placeholders.with_alias(alias)),
            *(each for each in self.cache.values.record_ids if each.type == "BIRTH_DATE" and _DATE.fullmatch(short)),
        }

    @cached_property
    def _name_parts(self) -> list[Mention]:
        """For a short name that the detectors missed. A word such as "will" or a lone 陈 says too little."""
        common = LEXICON.words("common_words") | LEXICON.words("function_words")
        names = (each for each in short_names(self._name) if len(each) > 1 and each.lower() not in common)
        return [Mention(each, is_a_name=True) for each in names] if self._people else []

    @cached_property
    def _terms(self) -> set[str]:
        """None for a phrase with a word such as "the", or for a text that is longer than any one value."""
        terms = terms_in(self.value) if len(self.value) <= _LONGEST_VALUE else []
        return set(terms) if len(terms) >= len(self.value.split()) else set()

    @cached_property
    def _namesakes(self) -> set[Placeholder]:
        placeholders, is_an_address = self.cache.values.placeholders, len(aliases("ADDRESS", self.value)) > 1
        namesakes = {each for part in name_parts(self._name) for each in placeholders.candidates(part)}
        return namesakes | (placeholders.without_aliases("ADDRESS") if is_an_address else set())
