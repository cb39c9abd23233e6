"""The tagger, with floors on the writer whose work it was not trained on."""

import re
from itertools import accumulate
from statistics import mean

import pytest

import examples
from marked import marked
from memveil import Redactor
from memveil_redaction._languages import scripts
from support import cli, journal

REDACTOR = Redactor(ollama=False)
MARKED = """
Sag ⟦Jannis Weißmüller⟧, dass ich später komme
Hola, dile a ⟦Ximena⟧ que llego tarde
Позвони ⟦Аркадию Семёнову⟧ завтра утром
明日、⟦小早川⟧さんに連絡してください
⟦박서준⟧에게 내일 전화해 줘
⟦张伟⟧调走了，⟦李娜⟧升职了
⟦王经理⟧和⟦王阿姨⟧都来了
PAID TO ⟦CHIDINMA OKEKE⟧ REF DEPOSIT 420.00
ask ⟦mark⟧ about it
Send it to ⟦9 Oak Lane, Austin, TX 78701⟧, ship there from now on
收货地址：⟦浙江省义乌市北苑街道丹溪小区⟧
Hola, necesito ayuda con mi pedido
Saya ingin membatalkan pesanan kemarin
I have Addison's and take Florinef
My son has Ehlers-Danlos syndrome
my dog's name is Biscuit
"""


@pytest.mark.parametrize("marked", MARKED.strip().splitlines())
def test_names_and_addresses_go_and_their_look_alikes_stay(marked):
    text = re.sub("[⟦⟧]", "", marked)
    assert [text[span.start : span.end] for span in REDACTOR.find(text)] == re.findall("⟦(.*?)⟧", marked)


@pytest.mark.parametrize("language", ["en", "zh", "de", "es", "fr", "ru", "ja", "ko"])
def test_a_floor_on_each_language(language):
    found, right = [], []
    (path,) = (each for each in examples.files("names", held_out=True) if f"-{language}-" in each.name)
    for parts in marked(path):
        text, labels = "".join(words for words, _ in parts), [label for words, label in parts for _ in words]
        spans = REDACTOR.find(text)
        covered = {at for span in spans for at in range(span.start, span.end)}
        for (words, label), end in zip(parts, accumulate(len(words) for words, _ in parts), strict=True):
            found += [all(at in covered for at in range(end - len(words), end) if text[at].isalnum())] * bool(label)
        guessed = (span for span in spans if span.type in ("PERSON", "ADDRESS"))
        right += (set(labels[span.start : span.end]) != {""} for span in guessed)
    assert mean(found) >= 0.8
    assert mean(right) >= 0.8


def test_a_name_is_found_wherever_the_windows_of_a_long_text_are_cut():
    lines = ["The weather was mild" + " and dry" * (number % 7) + ". Then {} came in.\n" for number in range(90)]
    names = [f"{first} {last}" for first in ["Ingrid", "Tomas", "Amara"] for last in ["Halvorsen", "Okeke"]]
    text = "".join(line.format(names[number % 6]) for number, line in enumerate(lines))
    (tagger,) = (each for each in REDACTOR._engine.finder.detectors if each.name == "tagger")
    assert len({span.end for span in tagger.find(text)}) == 90


def test_with_no_tagger_the_rules_still_find_names():
    assert Redactor(entity_model=None).redact("My name is Ingrid. 请联系张伟。").text.count("[PERSON_") == 2


@pytest.mark.parametrize(
    ("said", "asked"), [("김민수가 가마를 고쳤어", "김민수는 누구야"), ("ロドリゲスさんが窯を直した", "ロドリゲス")]
)
def test_a_korean_or_japanese_name_finds_its_placeholder(open_memory, said, asked):
    alice = open_memory(embedder=False).user("alice")
    (entry,) = alice.record([said])
    assert journal(alice)[0].startswith("[PERSON_1]")
    assert [hit.sources for hit in alice.recall(asked, limit=1)] == [(entry.id,)]


def test_an_unmeasured_script_warns_once_and_is_counted_in_the_report(alice, folder, caplog):
    scripts.warn_of.cache_clear()
    alice.record(["Привет, こんにちは, 안녕, é, the angle α"])
    assert "has not been measured" not in caplog.text
    alice.record(["გამარჯობა, როგორ ხარ", "მადლობა"])
    assert caplog.text.count("in the Georgian script") == 1
    assert "მადლობა" not in caplog.text
    assert '"Georgian": 2' in cli("report", "--store", folder, "--json").stdout
