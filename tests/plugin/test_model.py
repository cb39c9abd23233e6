"""Consolidation with `model=`."""

import json
import time

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableLambda
from langchain_ollama import ChatOllama

from memveil import InputError, Ollama, Throttle
from memveil._understanding.learned.reader import LearnedReader
from ollama_server import free_port
from support import Scripted, calling, exported, facts, journal


def operation(name, quote, text="", fact=0, message=1):
    return {"operation": name, "message": message, "quote": quote, "fact": fact, "text": text, "kind": "preference"}


def answering(*operations):
    return Scripted(replies=[calling("operations", operations=list(operations))])


@pytest.fixture
def _only_the_model_finds_facts(monkeypatch):
    monkeypatch.setattr(LearnedReader, "claims", lambda *_: [])


@pytest.mark.usefixtures("_only_the_model_finds_facts")
def test_add_update_confirm_and_retire(open_memory):
    model = Scripted(replies=[])
    alice = open_memory(model=model).user("alice")
    steps = [
        (operation("add", "It has to be rooibos for me", "I drink rooibos"), ["I drink rooibos"], "added"),
        (operation("confirm", "Still rooibos here", fact=1), ["I drink rooibos"], "merged"),
        (operation("update", "Scrap that, matcha it is", "I drink matcha", fact=1), ["I drink matcha"], "replaced"),
        (operation("retire", "Matcha is over for me", fact=1), [], "replaced"),
    ]
    for step, expected, counted in steps:
        alice.record([step["quote"]])
        model.replies[:] = [calling("operations", operations=[step])]
        assert getattr(alice.consolidate(), counted) == 1
        assert facts(alice) == expected


@pytest.mark.usefixtures("_only_the_model_finds_facts")
def test_a_model_without_structured_output_is_read_as_json(open_memory):
    reply = json.dumps({"operations": [operation("add", "Rooibos for me", "I drink rooibos")]})
    alice = open_memory(model=FakeListChatModel(responses=[f"<think>{{hm}}</think>```json\n{reply}\n```"])).user(
        "alice"
    )
    alice.record(["Rooibos for me"])
    alice.consolidate()
    assert facts(alice) == ["I drink rooibos"]
    alice.forget(alice.facts()[0].id)
    assert journal(alice) == ["…"]


def test_the_model_sees_redacted_text_and_no_callback_sees_the_model(open_memory):
    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, *_, **__):
            heard.append(1)

    model, heard = answering(), []
    alice = open_memory(model=model).user("alice")
    alice.record(["Ingrid Halvorsen has card 4111 1111 1111 1111", "Remember my address, it is 14 Kings Road"])
    RunnableLambda(lambda _: alice.consolidate()).invoke(None, {"callbacks": [Listener()]})
    sent = str(model.prompts)
    assert "[PERSON_1] has card [CARD]" in sent
    assert not any(value in sent for value in ["Ingrid", "4111", "Kings"])
    assert heard == []
    RunnableLambda(lambda _: model.invoke("Hi")).invoke(None, {"callbacks": [Listener()]})
    assert heard == [1]


@pytest.mark.parametrize(
    ("said", "given", "expected"),
    [
        ("Hello there", operation("add", "I love jazz", "I love jazz"), []),
        ("Do I love jazz?", operation("add", "I love jazz", "I love jazz"), []),
        ('He wrote "I love jazz more than life"', operation("add", "I love jazz", "I love jazz"), []),
        ("Jazz for me", operation("add", "Jazz for me", "I love jazz", message=7), []),
        ("Jazz for me", operation("update", "Jazz for me", "I love jazz", fact=7), []),
        ("Jazz, never", operation("add", "Jazz, never", "I love jazz and opera"), ["Jazz, never"]),
        ("Olives are not for me", operation("add", "Olives", "I love olives"), ["Olives are not for me"]),
        ("Jazz for me", operation("add", "Jazz for me", "I love jazz, kim@example.com"), ["Jazz for me"]),
    ],
)
def test_what_the_source_does_not_support_is_dropped_or_quoted(open_memory, said, given, expected):
    alice = open_memory(model=answering(given)).user("alice")
    alice.record([said])
    assert alice.consolidate().dropped == (not expected)
    assert facts(alice) == expected
    assert "example.com" not in exported(alice)


def test_a_model_cannot_merge_away_an_allergy(open_memory):
    said = ["I'm allergic to peanuts", "I'm allergic to shellfish"]
    alice = open_memory(
        model=answering(*(operation("update", said[1], said[1], fact=n, message=2) for n in (1, 2)))
    ).user("alice")
    alice.record(said)
    alice.consolidate()
    assert facts(alice) == said


def fail(_):
    raise RuntimeError("The provider choked on: Rooibos for me")


@pytest.mark.parametrize(
    "reply",
    [
        fail,
        "",
        "I can't help with that",
        '{"operations": 3}',
        json.dumps({"operations": [operation("add", "Rooibos")] * 50}),
    ],
)
def test_a_bad_reply_changes_nothing_and_the_job_backs_off_and_parks(open_memory, monkeypatch, caplog, reply):
    memory = open_memory(model=Scripted(replies=[reply] * 9), background=False)
    alice = memory.user("alice")
    alice.record(["Rooibos for me"])
    before, now, waits = alice.export(), [time.time() + 1], []
    assert "model=" in alice.consolidate().error
    monkeypatch.setattr(time, "time", lambda: now[0])
    now[0] += 60
    for _ in range(5):
        assert not memory.jobs()[0].parked
        open_memory(model=Scripted(replies=[reply])).close()
        waits.append(memory.jobs()[0].due.timestamp() - now[0])
        now[0] += waits[-1] + 1
    assert [round(wait) for wait in waits] == [30, 120, 480, 1920, 7680]
    assert memory.jobs()[0].parked
    assert alice.export() == before
    assert "Rooibos" not in caplog.text + str(memory.jobs())
    memory.retry_jobs()
    open_memory(model=answering(operation("add", "Rooibos for me"))).close()
    assert (facts(alice), memory.jobs()) == (["Rooibos for me"], [])


@pytest.mark.parametrize("deletion", ["forget", "erase"])
def test_what_is_deleted_while_the_model_thinks_is_not_written_back(open_memory, deletion):
    def think(_):
        alice.erase() if deletion == "erase" else alice.forget(entry.id)
        return calling("operations", operations=[operation("add", "Rooibos for me", "I drink rooibos")])

    alice = open_memory(model=Scripted(replies=[think])).user("alice")
    (entry,) = alice.record(["Rooibos for me"])
    assert alice.consolidate().added == 0
    assert not any(alice.export().values())


def test_a_models_summary_passes_the_redactor_and_carries_the_constraints(open_memory):
    summary = calling(
        "summary", summary="The kiln cracked, so mail kim@example.com about the kiln warranty. No electric."
    )
    alice = open_memory(model=Scripted(replies=[calling("operations", operations=[]), summary])).user("alice")
    alice.record(["The kiln cracked, so I will mail about the warranty.", "Never suggest electric kilns."])
    alice.consolidate()
    assert [each.text for each in alice.summaries()] == [
        "derived: The kiln cracked, so mail [EMAIL_1] about the kiln warranty. No electric.\n"
        "user: Never suggest electric kilns"
    ]


@pytest.mark.parametrize("through", ["name", "langchain"])
def test_a_real_model_on_ollama_adds_nothing_that_was_not_said(open_memory, ollama_server, monkeypatch, through):
    host, name = ollama_server
    monkeypatch.setenv("OLLAMA_HOST", host)
    model = (
        name
        if through == "name"
        else ChatOllama(model=name, base_url=f"http://{host}", temperature=0, num_predict=1500)
    )
    alice = open_memory(model=model, background=False).user("alice")
    alice.record(["I avoid gluten."])
    report = alice.consolidate()
    assert report.error is None or "reply" in report.error  # so small a model may ramble, but it was reached
    assert facts(alice) == ["I avoid gluten"]


def test_a_model_that_is_none_is_refused_at_once(open_memory):
    with pytest.raises(InputError, match="chat model"):
        open_memory(model=3)
    alice = open_memory(
        model=Ollama("absent", host="127.0.0.1:" + str(free_port()), retries=0),
        throttle=Throttle(idle=None),
        background=False,
    ).user("a")
    alice.record(["Hello"])
    assert "ollama serve" in alice.consolidate().error


def test_what_is_forgotten_between_two_summaries_is_not_sent(open_memory):
    def forget(_):
        alice.forget(thread="b")
        return ""

    model = Scripted(replies=[calling("operations", operations=[]), forget])
    alice = open_memory(model=model).user("alice")
    alice.record(["The kiln cracked.", "The glaze ran."], thread="a")
    alice.record(["The zircon merger is off.", "Tell nobody about the merger."], thread="b")
    alice.consolidate()
    assert ["zircon" in str(prompt) for prompt in model.prompts] == [True, False]


def test_a_model_cannot_retire_a_fact_with_an_unrelated_quote(open_memory):
    alice = open_memory(model=answering(operation("retire", "The lamp arrived", fact=1, message=2))).user("alice")
    alice.record(["I like jazz", "The lamp arrived"])
    assert alice.consolidate().dropped == 1
    assert facts(alice) == ["I like jazz"]


@pytest.mark.usefixtures("_only_the_model_finds_facts")
def test_a_retirement_that_waited_for_leave_ends_its_fact_once_confirmed(open_memory):
    model = Scripted(replies=[])
    alice = open_memory(model=model, sensitive="ask").user("alice")
    alice.confirm(alice.remember("I go to church on Sundays").id)
    alice.consolidate()
    alice.record([said := "Church on Sundays is over for me"])
    model.replies[:] = [calling("operations", operations=[operation("retire", said, fact=1)])]
    alice.consolidate()
    assert facts(alice) == ["I go to church on Sundays"]
    alice.confirm(alice.facts(pending=True)[0].id)
    assert (alice.consolidate().error, facts(alice)) == (None, [])


def test_a_model_that_refuses_structured_output_when_called_is_asked_plainly_from_then_on(open_memory):
    class Thinking(Scripted):
        def bind_tools(self, tools, **options):
            return RunnableLambda(lambda _: refused.append(1) or 1 / 0)

    refused, said = [], ["Rooibos for me", "Polka for me"]
    replies = [json.dumps({"operations": [operation("add", each, each)]}) for each in said]
    alice = open_memory(model=Thinking(replies=replies)).user("alice")
    for each in said:
        alice.record([each])
        assert alice.consolidate().error is None
    assert (facts(alice), refused) == (said, [1])


@pytest.mark.parametrize(
    "ending", [{"finish_reason": "length"}, {"stop_reason": "max_tokens"}, {"finish_reason": "stop"}]
)
@pytest.mark.usefixtures("_only_the_model_finds_facts")
def test_a_reply_that_was_cut_at_its_limit_is_not_taken(open_memory, ending):
    reply = calling("operations", operations=[operation("add", "Rooibos for me", "I drink rooibos")])
    alice = open_memory(model=Scripted(replies=[reply.model_copy(update={"response_metadata": ending})])).user("alice")
    alice.record(["Rooibos for me"])
    is_whole = "stop" in ending.values()
    assert ("length limit" in str(alice.consolidate().error), bool(facts(alice))) == (not is_whole, is_whole)


def test_an_embedder_gets_ten_texts_at_most(open_memory):
    class Small(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            sizes.append(len(texts))
            return super().embed_documents(texts)

    sizes, alice = [], open_memory(embedder=Small(size=16)).user("alice")
    alice.record([f"Firing number {number}" for number in range(30)])
    assert alice.recall("firing")
    assert (max(sizes), sum(sizes) > 30) == (10, True)


def test_a_model_may_write_a_fact_that_stands_alone_and_it_goes_with_either_turn(open_memory):
    said = "She gets carsick in the back seat"
    alice = open_memory(model=answering(operation("add", said, "My niece gets carsick easily", message=2))).user(
        "alice"
    )
    first, *_ = alice.record(["What should my niece bring?", ("assistant", "A coat."), said], thread="t")
    alice.consolidate()
    assert facts(alice) == ["My niece gets carsick easily"]
    alice.forget(first.id)
    assert "niece" not in exported(alice)
