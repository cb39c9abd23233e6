"""`memveil evaluate`: the redactor's scores on the reviewer's own labelled texts."""

import json

import pytest

from memveil import Redactor
from support import cli

TEXTS = [
    ("Mail kim@example.com or ZQ-1234.", [(5, 20, "EMAIL"), (24, 31, "STAFF_ID")]),
    ("电话13812345678，卡号4111111111111111", [(2, 13, "PHONE")]),
    ("Nothing here.", []),
]
OURS = [{"text": t, "spans": [{"start": a, "end": b, "type": k} for a, b, k in spans]} for t, spans in TEXTS]
LABELS = [[{"start": a, "end": b, "labels": [k]} for a, b, k in spans] for _, spans in TEXTS]
FORMS = {
    "ours": "\r\n".join(map(json.dumps, OURS)),
    "presidio": json.dumps(
        [
            {"full_text": t, "spans": [{"start_position": a, "end_position": b, "entity_type": k} for a, b, k in spans]}
            for t, spans in TEXTS
        ],
        indent=2,
    ),
    "label studio": json.dumps(
        [
            {"id": 1, "data": {"text": t}, "annotations": [{"result": [{"value": each} for each in labels]}]}
            for (t, _), labels in zip(TEXTS, LABELS, strict=True)
        ]
    ),
    "json-min": json.dumps(
        [{"text": t, "annotation_id": 1} | ({"ner": e} if e else {}) for (t, _), e in zip(TEXTS, LABELS, strict=True)]
    ),
}


@pytest.fixture
def sample(tmp_path):
    (path := tmp_path / "sample.json").write_text(FORMS["ours"])
    return path


def scores(*arguments, status=0):
    return json.loads(cli("evaluate", *arguments, "--json", status=status).stdout)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_scores_and_no_value(sample, form):
    sample.write_text(FORMS[form], encoding="utf-8-sig")
    found = scores(sample, "--patterns-only")
    assert (found["recall"], found["precision"], found["texts"]) == (0.6667, 0.6667, 3)
    assert (found["by_type"]["STAFF_ID"]["recall"], found["by_type"]["CARD"]["precision"]) == (0, 0)
    assert "ZQ" not in str(found)


def test_misses_on_request_ignored_labels_and_a_floor(sample):
    assert scores(sample, "--misses")["missed"] == [{"sample": 1, "type": "STAFF_ID", "value": "ZQ-1234"}]
    scores(sample, "--min-recall", 0.9, status=1)
    scores(sample, "--min-precision", 0.9, status=1)
    assert scores(sample, "--min-recall", 0.9, "--ignore", "STAFF_ID")["recall"] == 1


def test_it_scores_the_apps_redactor_and_goes_in_the_report(open_memory, sample, folder):
    assert open_memory(redactor=Redactor(patterns={"STAFF_ID": r"ZQ-\d+"})).evaluate(sample)["recall"] == 1
    assert "--app" in cli("evaluate", sample, "--store", folder, status=2).stderr
    memory = open_memory(redactor=Redactor(actions={"EMAIL": "keep"}))
    assert scores(sample, "--store", folder)["by_type"]["EMAIL"]["recall"] == 0
    page = cli("report", "--store", folder, "--evaluate", sample).stdout
    assert ("0.333" in page, "ZQ-1234" in page) == (True, False)
    assert [event.event for event in memory.audit()].count("evaluate") == 3


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", "is empty"),
        ('{"text": "a", "spans": []}\n{"text": "zebra', "Line 2 is not valid JSON"),
        ('{"text": "zebra"}', "Sample 1 is not understood"),
        ('[{"text": "zebra", "spans": [{"start": 2, "end": 9, "type": "X"}]}]', "outside its text"),
    ],
)
def test_a_bad_sample_is_explained_and_not_quoted(sample, content, told):
    sample.write_text(content)
    error = cli("evaluate", sample, status=2).stderr
    assert (told in error, "zebra" in error) == (True, False)
