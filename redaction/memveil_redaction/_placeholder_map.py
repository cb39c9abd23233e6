"""Which placeholder stands for which value, known by digests alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import HAN, LEXICON, WORD
from memveil_redaction._normalise import Normalised
from memveil_redaction._redacted import Placeholder
from memveil_redaction._span import Span
from memveil_redaction._spellings import aliases

_HAN_RUN = re.compile(f"[{HAN}]{{2,}}")
_KATAKANA = re.compile("[ァ-ヺー]{2,}")
_HANGUL = re.compile("[가-힣]{2,}")
_LONGEST_NAME = 4  # in words, or in Chinese characters


def canonical(type_: str, value: str) -> str:
    """One spelling for a value, so that it gets one placeholder however it is typed."""
    value = Normalised(value).text.casefold()
    if type_ == "PLATE":
        return re.sub(r"[ ·-]", "", value)
    return re.sub(r"\D", "", value) or value if type_ == "PHONE" else " ".join(value.replace(",", " ").split())


def name_parts(name: str) -> list[str]:
    """What a person may be called for short, the given name first."""
    if _HAN_RUN.fullmatch(name):
        # Not a title, as in 王经理, nor an everyday word, as in 李成功.
        given = chinese.simplified(name[-2:])
        is_name = chinese.given_name_cost(given) < 11 or chinese.cost(given) > 11
        return [name[-2:]] if len(name) in (3, 4) and is_name and given not in LEXICON.words("name_titles") else []
    parts = [part for part in re.split(r"[\s·•・=]+", name) if len(part.strip(".")) > 1]
    return [part for part in parts if part.lower() not in LEXICON.words("name_particles")] if len(parts) > 1 else []


def is_written_as_a_name(text: str, start: int, end: int) -> bool:
    """Whether a known name is meant here. "Will" and "Brown" are common words too."""
    word = text[start:end]
    if _HAN_RUN.fullmatch(word):  # 文明 is a given name, and part of 精神文明
        return len(word) > 2 or not (chinese.splits_a_word(text, start) or chinese.splits_a_word(text, end))
    if word.lower() in LEXICON.words("function_words"):
        return word.istitle() and bool(re.search(r"[\w,] \Z", text[max(start - 2, 0) : start]))
    return not word[0].islower() or word not in LEXICON.words("common_words")


@dataclass(frozen=True)
class KnownValue:
    """A placeholder, with the digests of its value, of its parts if it is a name, and of its aliases."""

    placeholder: Placeholder
    whole: str
    parts: tuple[str, ...]


class PlaceholderMap:
    """The placeholders of one user, or of one text. As a detector, it finds the names that it knows."""

    name = "known-names"
    types = frozenset({"PERSON"})

    def __init__(self, digest: Callable[[str], str] = str) -> None:
        self._digest = digest
        self._whole: dict[tuple[str, str], KnownValue] = {}
        self._by_part: defaultdict[str, set[KnownValue]] = defaultdict(set)

    def assign(
        self, values: Mapping[Placeholder, str], used: Counter[str], exact: Collection[Placeholder] = ()
    ) -> tuple[dict[Placeholder, Placeholder], list[KnownValue]]:
        """Map provisional placeholders to lasting ones, and also return those that are new.

        `used` counts the numbers of each type that were ever given out, and is advanced.
        A value in `exact` is never taken to mean someone else's full name.
        """
        spelled = {placeholder: canonical(placeholder.type, value) for placeholder, value in values.items()}
        parts = {each: name_parts(value) if each.type == "PERSON" else [] for each, value in spelled.items()}
        given_names = {names[0] for names in parts.values() if names}
        lasting, new = {}, []
        for each in sorted(values, key=lambda each: spelled[each] in given_names):  # full names first
            whole = self._digest(spelled[each])
            known = self._whole.get((each.type, whole))
            if not known and each.type == "PERSON" and each not in exact:
                known = self._only_one_called(whole)
            if not known:
                used[each.type] += 1
                digests = tuple(map(self._digest, [*parts[each], *aliases(each.type, values[each])]))
                known = KnownValue(Placeholder(each.type, used[each.type]), whole, digests)
                self.add(known)
                new.append(known)
            lasting[each] = known.placeholder
        return lasting, new

    def _only_one_called(self, given_name: str) -> KnownValue | None:
        match list(self._by_part.get(given_name, ())):
            case [known] if known.parts[0] == given_name:
                return known
        return None  # a name that two people share merges nobody

    def add(self, known: KnownValue) -> None:
        self._whole[known.placeholder.type, known.whole] = known
        for part in known.parts:
            self._by_part[part].add(known)

    def remove(self, known: KnownValue) -> None:
        if self._whole.get(key := (known.placeholder.type, known.whole)) == known:
            del self._whole[key]
        for part in known.parts:
            self._by_part[part].discard(known)
            if not self._by_part[part]:
                del self._by_part[part]

    def exactly(self, type_: str, value: str) -> Placeholder | None:
        """The placeholder of this very value."""
        known = self._whole.get((type_, self._digest(canonical(type_, value))))
        return known.placeholder if known else None

    def candidates(self, part: str) -> list[Placeholder]:
        """Everyone whose name has this part."""
        owners = self._by_part.get(self._digest(canonical("PERSON", part)), ())
        return sorted((known.placeholder for known in owners), key=str)

    def with_given_name(self, name: str) -> set[Placeholder]:
        digest = self._digest(canonical("PERSON", name))
        return {known.placeholder for known in self._by_part.get(digest, ()) if known.parts[0] == digest}

    def with_alias(self, alias: str) -> set[Placeholder]:
        return {known.placeholder for known in self._by_part.get(self._digest(alias), ())}

    def without_aliases(self, type_: str) -> set[Placeholder]:
        """Those of a type other than PERSON that format 1 stored, which are known by their whole spelling alone."""
        return {known.placeholder for (its, _), known in self._whole.items() if its == type_ and not known.parts}

    def find(self, text: str) -> Iterator[Span]:
        if not self._whole:
            return
        words = [word.span() for word in WORD.finditer(text)]
        places = [(start, end) for at, (start, _) in enumerate(words) for _, end in words[at : at + _LONGEST_NAME]]
        for run in _HAN_RUN.finditer(text):
            for start in range(run.start(), run.end() - 1):
                places += [(start, end) for end in range(start + 2, min(start + _LONGEST_NAME, run.end()) + 1)]
        places += (run.span() for run in _KATAKANA.finditer(text))
        for word in _HANGUL.finditer(text):  # a particle may follow the name
            places += [(word.start(), end) for end in range(word.start() + 2, min(word.start() + 6, word.end()) + 1)]
        for start, end in places:
            digest = self._digest(text[start:end].casefold())
            if (("PERSON", digest) in self._whole or digest in self._by_part) and is_written_as_a_name(
                text, start, end
            ):
                yield Span(start, end, "PERSON")
