import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from memveil import DetectorError, Redactor
from memveil._models.encoders import Reranker, SentenceModel
from memveil._understanding.learned import networks
from memveil_redaction._detectors.entities import Entities
from memveil_redaction._detectors.tagger.network import TaggerNetwork
from memveil_redaction._detectors.token_classifier import TokenClassifier
from memveil_redaction._runtime import RERANKING_MODEL, SENTENCE_MODEL, fetch
from support import ROOT, in_new_process

ENTITY_MODEL = "dslim/distilbert-NER"
REFERENCE = json.loads(Path(__file__).with_name("reference_scores.json").read_text())


@pytest.mark.parametrize("text", REFERENCE["scores"])
def test_the_8_bit_graph_agrees_with_torch(text):
    _, scores = TokenClassifier.load(ENTITY_MODEL).tag(text)
    reference = np.array(REFERENCE["scores"][text])
    sure = reference.max(axis=1) > 0.9
    assert (scores.argmax(axis=1) == reference.argmax(axis=1))[sure].all()
    assert np.abs(scores - reference).mean() < 0.01


def test_the_sentence_model_and_the_reranker_agree_with_torch():
    for text, reference in REFERENCE["meaning"].items():
        assert SentenceModel.load(SENTENCE_MODEL).embed([text])[0] @ reference / np.linalg.norm(reference) > 0.98
    for text, reference in REFERENCE["relevance"].items():
        assert Reranker.load(RERANKING_MODEL).score("When was it paid?", text) == pytest.approx(reference, abs=0.6)


def test_a_long_text_is_read_to_its_end():
    text = "The weather was mild that day. Then Ingrid Halvorsen came in. " * 60
    _, scores = TokenClassifier.load(ENTITY_MODEL).tag(text)
    assert len(scores) > 512
    assert "Ingrid" not in Redactor().redact(text).text


def test_a_folder_stands_in_for_the_hub(tmp_path, monkeypatch):
    for name in ["config.json", "vocab.txt", "tokenizer_config.json", "model.safetensors"]:
        shutil.copy(hf_hub_download(ENTITY_MODEL, name, revision=fetch._PINNED[ENTITY_MODEL]), tmp_path / name)
    monkeypatch.setenv("MEMVEIL_MODELS", str(tmp_path / "prepared"))
    assert [(span.start, span.end) for span in Entities(tmp_path).find("Then Ingrid Halvorsen left.")] == [(5, 21)]


def test_another_model_from_the_hub_with_no_tokenizer_file_runs_beside_the_tagger():
    text, model = "Then Ingrid Halvorsen left Oslo. 山田花子さんも。", "dslim/bert-base-NER"
    assert [text[span.start : span.end] for span in Entities(model).find(text)] == ["Ingrid Halvorsen"]
    assert Redactor(entity_model=model).redact(text).text == "Then [PERSON_1] left Oslo. [PERSON_2]さんも。"


def test_a_model_that_cannot_be_loaded_names_the_remedy(tmp_path, open_memory):
    for name in ["model.onnx", "config.json", "tokenizer.json"]:
        (tmp_path / name).write_text("damaged")
    for model in [tmp_path, tmp_path / "absent"]:
        alice = open_memory(redactor=Redactor(entity_model=model)).user("alice")
        with pytest.raises(DetectorError, match="memveil models"):
            alice.record(["Hello Ingrid"])
        assert not any(alice.export().values())


def test_the_runtimes_own_telemetry_is_off_before_it_is_imported():
    code = """
import os
sys.addaudithook(lambda event, given: event == "import" and given[0] == "onnxruntime"
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
from memveil import Redactor
Redactor().find("Hello")
"""
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert in_new_process(code, env=env).split() == ["1"]


def test_a_model_uses_no_more_threads_than_the_process_may_have_cores():
    code = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.cpu_count = lambda: 64
from memveil_redaction._runtime import SENTENCE_MODEL
from memveil_redaction._detectors.tagger.network import TaggerNetwork
print(TaggerNetwork.load(SENTENCE_MODEL)._session.get_session_options().intra_op_num_threads)
"""
    assert in_new_process(code).strip() == "1"


def test_the_merged_adapters_agree_with_torch():
    reference = json.loads((ROOT / "training/reference.json").read_text())
    tagger = TaggerNetwork.load(SENTENCE_MODEL)
    for name, network in [
        ("reader", networks.reader_network()),
        ("tagger", tagger),
        ("judge", networks.judge_network()),
    ]:
        ours, theirs = network._run(ids=reference["ids"]).mean(0), np.array(reference[name])
        assert (
            ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.96
        )  # 8 bits round differently by version
    assert ours @ np.array(reference["reader"]) / np.linalg.norm(ours) / np.linalg.norm(reference["reader"]) < 0.9


def test_adapters_are_merged_into_a_prepared_folder_with_no_download_even_if_it_is_read_only(tmp_path, monkeypatch):
    def refused(*_, **__):
        raise PermissionError

    for name in ["model.onnx", "words.bin"]:
        shutil.copy(fetch.prepare(SENTENCE_MODEL) / name, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryDirectory", refused)
        scores = networks.ReaderNetwork(tmp_path).scores([0, 87, 2])
    assert not any(tmp_path.glob("reader-*"))
    assert (networks.ReaderNetwork(tmp_path).scores([0, 87, 2]) == scores).all()
    assert [each.stat().st_size < 30e6 for each in tmp_path.glob("reader-*")] == [True]  # it has no table of words
