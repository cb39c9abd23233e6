import json
import pickle
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memveil import DetectorError, InputError, Redactor, Span

PATTERNS = Redactor(entity_model=None, ollama=False)
DEFAULT = Redactor(ollama=False)
PIECES = [
    *"0123456789 .-@:%\\\"'\n\u200b\u0301／ﷺ王号路",
    "%40",
    "\\u0040",
    "password is ",
    "Ingrid",
    "a@b.co",
    "13812345678",
]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
PLANTED = ["4111 1111 1111 1111", "kim.lee@example.com", "13812345678", "DE89370400440532013000", "11010519491231002X"]


def test_the_four_actions():
    text = "a@example.com, 13812345678, 203.0.113.9, 4111111111111111"
    redactor = Redactor(entity_model=None, actions={"EMAIL": "keep", "PHONE": "destroy", "IP": "vault", "CARD": "mask"})
    assert redactor.redact(text).text == "a@example.com, [PHONE], [IP_1], [CARD_1]"


def test_a_value_has_one_placeholder_however_it_is_written():
    text = "Maria Chen, 138 1234 5678. Maria, 13812345678. Ingrid Halvorsen."
    assert DEFAULT.redact(text).text == "[PERSON_1], [PHONE_1]. [PERSON_1], [PHONE_1]. [PERSON_2]."


def test_other_mentions_of_a_value_go_too():
    assert PATTERNS.redact("zx81plus, yes, my password is zx81plus").text == "[SECRET], yes, my password is [SECRET]"


def test_the_result_holds_no_value():
    assert b"example" not in pickle.dumps(PATTERNS.redact("a@example.com"))


def test_redacting_twice_changes_nothing():
    once = DEFAULT.redact("My name is Maria Chen, my password is hunter2, mail a@example.com").text
    assert DEFAULT.redact(once).text == once


def test_allow_deny_and_own_patterns():
    redactor = Redactor(
        allow=["help@example.com", "Ada Lovelace"], deny=["Heron", "青鸟"], patterns={"STAFF": r"\bS\d{4}\b"}
    )
    text = "Ada Lovelace told help@example.com of heron, not herons. 青鸟项目归S1234管"
    assert (
        redactor.redact(text).text
        == "Ada Lovelace told help@example.com of [TERM_1], not herons. [TERM_2]项目归[STAFF_1]管"
    )


def test_a_weak_presidio_match_counts_after_its_context_word():
    from presidio_analyzer import Pattern, PatternRecognizer
    from presidio_analyzer.predefined_recognizers import SpacyRecognizer

    weak = PatternRecognizer("BADGE", patterns=[Pattern("badge", r"\b\d{5}\b", 0.05)], context=["badge", "工牌"])
    redactor = Redactor(detectors=[weak], entity_model=None)
    assert redactor.redact("My badge is 48213").text == "My badge is [BADGE_1]"
    assert redactor.redact("我的工牌是48213").text == "我的工牌是[BADGE_1]"
    assert redactor.redact("We sold 48213 of them").text == "We sold 48213 of them"
    with pytest.raises(InputError, match="NLP engine"):
        Redactor(detectors=[SpacyRecognizer()])


def test_any_presidio_recognizer_and_each_span_names_its_detector():
    from presidio_analyzer.predefined_recognizers import MacAddressRecognizer

    spans = Redactor(detectors=[MacAddressRecognizer()]).find(
        "网卡00:1B:44:11:3A:B7坏了. Ingrid Halvorsen, a@example.com"
    )
    assert [(span.type, span.detector) for span in spans] == [
        ("MAC_ADDRESS", "presidio:MacAddressRecognizer"),
        ("PERSON", "tagger"),
        ("EMAIL", "emails"),
    ]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"actions": {"MAIL": "keep"}}, "EMAIL"),
        ({"actions": {"EMAIL": "hide"}}, "destroy"),
        ({"patterns": {"staff id": "x"}}, "capitals"),
        ({"patterns": {"STAFF": "("}}, "regular expression"),
        ({"allow": "a@example.com"}, "list"),
        ({"detectors": [len]}, "find"),
    ],
)
def test_a_bad_option_lists_the_way_out(options, remedy):
    with pytest.raises(InputError, match=remedy):
        Redactor(**options)


def test_a_detector_that_reports_nonsense_stops_the_redaction():
    class Careless:
        name, types = "careless", frozenset({"PERSON"})

        def find(self, text):
            return [Span(0, len(text) + 1, "PERSON")]

    with pytest.raises(DetectorError, match="careless"):
        Redactor(entity_model=None, detectors=[Careless()]).find("Hello")


def test_a_text_over_the_limit_is_refused():
    with pytest.raises(InputError, match="2,000,000"):
        PATTERNS.find("a" * 2_000_001)


@given(TEXTS)
def test_spans_are_ordered_disjoint_and_in_range(text):
    spans = DEFAULT.find(text)
    assert all(0 <= span.start < span.end <= len(text) for span in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))


@given(TEXTS, st.sampled_from(PLANTED), TEXTS, st.sampled_from([" ", "\n", "，", "是"]))
def test_a_planted_value_never_survives(before, value, after, gap):
    assert value not in PATTERNS.redact(before + gap + value + gap + after).text


KEYS = st.sampled_from(["password", "card", "phone", "first_name", "address", "note", "a@example.com"])
SCALARS = TEXTS | st.sampled_from([*PLANTED, 4111111111111111, 13812345678, -13812345678.5, None, True])
DOCUMENTS = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@given(st.dictionaries(KEYS, DOCUMENTS, max_size=4), st.booleans(), st.sampled_from([None, 2]))
def test_json_stays_json(document, ascii_only, indent):
    redacted = PATTERNS.redact(json.dumps(document, ensure_ascii=ascii_only, indent=indent)).text
    assert len(json.loads(redacted)) == len(document)
    assert not any(f'"{value}"' in redacted for value in PLANTED)
