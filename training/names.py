"""The tagger's examples: what the files in `data/names/` and the public sets hold, with names swapped and restyled."""

import json
import random
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from faker import Faker

from examples import DATA, files, people
from marked import Text, marked

_LOCALES = {
    "en": "en_US en_US en_GB en_IN en_IE en_NZ en_CA en_AU de_DE fr_FR es_MX it_IT pt_BR nl_NL pl_PL sv_SE fi_FI no_NO "
    "da_DK cs_CZ hu_HU tr_TR ro_RO hr_HR sl_SI id_ID yo_NG zu_ZA sw et_EE is_IS",
    **{"de": "de_DE de_AT tr_TR en_US", "es": "es_ES es_MX en_US", "fr": "fr_FR fr_CA en_GB", "it": "it_IT"},
    **{"pt": "pt_BR pt_PT", "nl": "nl_NL", "id": "id_ID", "sv": "sv_SE", "tr": "tr_TR", "hi": "hi_IN", "th": "th_TH"},
    **{"zh": "zh_CN zh_CN zh_TW", "ja": "ja_JP", "ko": "ko_KR", "ru": "ru_RU", "ar": "ar_SA", "he": "he_IL"},
}
_WITH_ADDRESSES = "en_US en_US en_GB en_IN en_CA en_AU de_DE fr_FR es_ES it_IT pt_BR nl_NL sv_SE fi_FI cs_CZ pl_PL"
# Public lines have no labels, so those that are likely to name someone are passed over.
_NAMING_INTENTS = re.compile(
    "name|text|call|meeting|music|song|playlist|location|calendar|reminder|todo|transfer|reserv|uber|directions|"
    "distance|traffic|who_|fun_fact|greeting|goodbye|^$"
)
_MAY_NAME = re.compile(
    r"(?i:name|nama|appelle|suis|chiamo|sono|i.m |i am )|名|叫|我是|이름|・|·|申し|[^.!?] [A-Z][a-z]"
)
_PLACEHOLDER = re.compile(r"\[(PERSON|ADDRESS)_\d+\]")
_IN_AN_EPOCH = {"tweets": 1900, "other tweets": 700, "news": 420, "requests": 900, "chat": 1100, "messages": 2000}


def texts(public: Path, chance: random.Random, round_: int) -> list[Text]:
    """One epoch's. The second round dwells on the writers of near misses."""
    Faker.seed(chance.random())
    written = [_swapped(text, language, chance) for language, text in _written()]
    drawn = [
        _swapped(text, language, chance)
        for name, found in _others(public).items()
        for language, text in chance.sample(found, _IN_AN_EPOCH[name])
    ]
    found = [*written, *drawn]
    if round_:
        near_misses = (text for path in files("names") if path.name[0] in "mno" for text in marked(path))
        found = [*(text for text in found if chance.random() < 0.27), *near_misses]
    return [_restyled(text, chance) for text in found]


@cache
def _written() -> list[tuple[str, Text]]:
    return [(path.name.split("-")[1].removesuffix(".txt"), text) for path in files("names") for text in marked(path)]


@cache
def _others(public: Path) -> dict[str, list[tuple[str, Text]]]:
    names, requests, chat = (
        [json.loads(line) for line in (public / f"{name}.jsonl").read_text().split("\n") if line]
        for name in ("names", "requests", "chat")
    )
    found = defaultdict(list)
    for row in names:
        group = "news" if row["lang"] == "ru" else "tweets" if row["spans"] else "other tweets"
        found[group].append((row["lang"], _labelled(row)))
    for row in requests:
        if not _NAMING_INTENTS.search(row.get("intent", "none")) and not re.search("[路街]|\\d号", row["text"]):
            found["requests"].append((row["lang"], [(row["text"], "")]))
    found["chat"] = [(row["lang"], [(row["text"], "")]) for row in chat if not _MAY_NAME.search(row["text"])]
    for path in [*files("lives"), *files("messages")]:  # the reader's, whose placeholders get made-up values
        language = path.name.split("-")[1].removesuffix(".txt")
        for text in (message.text for person in people(path) for message in person):
            parts = _PLACEHOLDER.split(text)
            filled = [("", part) if index % 2 else (part, "") for index, part in enumerate(parts)]
            found["messages"] += [(language, filled)] * (language in _LOCALES) * (3 if parts[1:] else 1)
    return found


def _labelled(row: dict) -> Text:
    spans = [*((each["start"], each["end"], "PERSON") for each in row["spans"]), *((*e, None) for e in row["either"])]
    text, at = [], 0
    for start, end, label in sorted(spans, key=lambda span: span[:2]):
        if start >= at:
            gap = row["text"][at:start]
            is_one_name = gap == " " and label and text and text[-1][1]
            text += [(gap, label if is_one_name else ""), (row["text"][start:end], label)]
            at = end
    return [*text, (row["text"][at:], "")]


def _swapped(text: Text, language: str, chance: random.Random) -> Text:
    def value(words: str, label: str | None) -> str:
        share = 0.25 if language in ("ru", "en") else 0.45
        if label == "PERSON" and language in _LOCALES and (not words or (len(words) > 1 and chance.random() < share)):
            return _name_like(words, language, chance)
        if label == "ADDRESS" and (not words or (language == "en" and chance.random() < 0.4)):
            return _address(language, chance)
        return words

    return [(value(words, label), label) for words, label in text]


def _name_like(name: str, language: str, chance: random.Random) -> str:
    if (listed := _listed(language)) and chance.random() < 0.85:
        return chance.choice(listed)
    if name.isascii() and name and language in ("zh", "ja", "ko", "hi", "ru"):
        language = "en"
    fake = _faker(chance.choice(_LOCALES[language].split()))
    if language in ("zh", "ja", "ko"):
        return fake.last_name() + fake.first_name()
    if " " in name or (not name and chance.random() < 0.3):
        other = f"{fake.first_name()} {fake.last_name()}"
    else:
        other = fake.last_name() if name and chance.random() < 0.4 else fake.first_name()
    return other.lower() if name.islower() else other.upper() if name.isupper() else other


def _address(language: str, chance: random.Random) -> str:
    if language in ("zh", "ja", "ko", "ru"):
        return chance.choice(
            [w for code, text in _written() if code == language for w, its in text if its == "ADDRESS"]
        )
    fake = _faker(chance.choice(_WITH_ADDRESSES.split()))
    address = fake.street_address() if chance.random() < 0.4 else fake.address()
    return address.replace("\n", chance.choice([", ", ", ", " ", "\n"])).strip()


@cache
def _listed(language: str) -> list[str]:
    """Those of the lists, and of the examples in a script that has no capitals."""
    paths = sorted((DATA / "name_lists").glob(f"{language}-*.txt"))
    listed = [name for path in paths for name in path.read_text().split("\n") if name]
    marks = (words for code, text in _written() if code == language for words, label in text if label == "PERSON")
    return listed + [name for name in marks if len(name) > 2 and language in ("zh", "ja", "ko")]


_faker = cache(lambda locale: Faker(locale, use_weighting=False))


def _restyled(text: Text, chance: random.Random) -> Text:
    style, (first, label), *rest = chance.random(), *text
    if style < 0.07:
        text = [(words.lower(), label) for words, label in text]
    elif style < 0.085:
        text = [(words.upper(), label) for words, label in text]
    elif style < 0.125:
        text = [(words.upper() if label else words, label) for words, label in text]
    elif style < 0.4:
        text = [(first[:1].upper() + first[1:], label), *rest]
    if chance.random() < 0.6:  # the tweets are split into words
        text = [(re.sub(r" (?='[a-z]|n't)|(?<=#) ", "", words), label) for words, label in text]
    return [*text[:-1], (text[-1][0].rstrip(".。"), text[-1][1])] if chance.random() < 0.2 else text
