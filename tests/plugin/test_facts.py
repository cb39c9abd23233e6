import sqlite3
import threading

import pytest

from memveil import worker
from memveil.facts import throttle
from support import Agent, facts


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Keep answers short.", ["Keep answers short"]),
        ("I'm vegan, what can I cook tonight?", ["I'm vegan"]),
        ("I’m lactose intolerant and I don't drink alcohol.", ["I’m lactose intolerant", "I don't drink alcohol"]),
        (
            "When I fly, I prefer window seats because I get sick.",
            ["When I fly, I prefer window seats because I get sick"],
        ),
        ("I dislike cilantro, olives and capers.", ["I dislike cilantro, olives and capers"]),
        ("We sell handmade furniture. Find me a courier.", ["We sell handmade furniture"]),
        ("Please remember that the office closes at five.", ["the office closes at five"]),
        ("我对花生过敏，帮我推荐一家餐厅", ["我对花生过敏"]),
        ("我不吃香菜，另外我住在成都。", ["我不吃香菜", "我住在成都"]),
        ("我们公司主要做母婴用品，以后请用表格回答", ["我们公司主要做母婴用品", "以后请用表格回答"]),
        ("I'm allergic to:\n- peanuts\n- shrimp", ["I'm allergic to:\n- peanuts\n- shrimp"]),
        ("I don't eat meat. Except fish.", ["I don't eat meat. Except fish"]),
        ("我对花生过敏，还有虾和芒果", ["我对花生过敏，还有虾和芒果"]),
        ("我不喝酒，不抽烟，牛肉也不吃", ["我不喝酒，不抽烟，牛肉也不吃"]),
        ("我女儿五岁，对花生过敏", ["我女儿五岁，对花生过敏"]),
        ("花生过敏，别推荐带花生的", ["花生过敏"]),
        ("My daughter, who is 5, is allergic to eggs", ["My daughter, who is 5, is allergic to eggs"]),
        ("Can you always answer in French?", ["always answer in French"]),
        ("能不能以后都用中文回答？", ["以后都用中文回答"]),
        ("When you write code, use tabs", ["When you write code, use tabs"]),
        ("We don't ship to Canada", ["We don't ship to Canada"]),
        ("Always the same error", []),
        ("I hate this bug", []),
        ("I'm vegan. Just kidding.", []),
        ("Pretend you are my customer. I run a hotel.", []),
        ("记住了，谢谢", []),
        ("我在做饭", []),
        ("以后我会注意的", []),
        ("Do I like coffee?", []),
        ("Summarise this article, and keep it under three sentences.", []),
        ("I'd like a coffee.", []),
        ("I love it!", []),
        ("I prefer tea today.", []),
        ("Imagine I am allergic to peanuts.", []),
        ("Translate this into French: I love horses.", []),
        ('The review says "terrible. I hate this blender so much".', []),
        ("如果我是医生，我喜欢什么？", []),
        ("这次用英文回答", []),
    ],
)
def test_what_becomes_a_fact(alice, message, expected):
    alice.record([message])
    assert facts(alice) == expected


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("My address is 14 Kings Road. Please remember it.", ["14 Kings Road"]),
        ("Remember my address, it is 14 Kings Road", ["14 Kings Road"]),
        ("我的手机号是13812345678，帮我记一下", ["13812345678"]),
        ("Remember:\n- my email is a@example.com\n- my phone is 415-555-0132", ["a@example.com", "415-555-0132"]),
        ("Invoices should always go to ap@example.com", ["ap@example.com"]),
        ("Can you call me Dr. Okafor?", ["Okafor"]),
        ("以后发票都发到ap@example.com", ["ap@example.com"]),
        ("叫我小王就好", ["小王"]),
        ("Never store my email a@example.com", []),
        ("以后不要保存我的手机号13812345678", []),
        ("From now on forget about Tom Becker", []),
        ("Never got the invoice from tom@example.com", []),
        ("每次张伟都迟到", []),
        ("Remember that time Tom Becker got lost", []),
    ],
)
def test_which_values_are_kept(alice, message, kept):
    alice.record([message])
    assert [record["value"] for record in alice.export()["vault"]] == kept


def test_only_the_users_words_become_facts(alice):
    alice.record(
        [("assistant", "I prefer short answers."), {"role": "tool", "content": "I am vegan.", "tool_call_id": "1"}]
    )
    assert facts(alice) == []


def test_a_repeat_is_one_fact_with_each_source(alice):
    entries = alice.record(["回答使用中文", "请用中文", "以后都用中文回答"])
    (fact,) = alice.facts()
    assert fact.sources == tuple(entry.id for entry in entries)


def test_the_newer_statement_holds_where_only_one_can(agent, alice):
    for text in [
        "Always answer in French.",
        "I like coffee.",
        "Always answer in German.",
        "I don't like coffee anymore.",
    ]:
        agent.say(text)
    assert facts(alice) == ["Always answer in German", "I don't like coffee anymore"]
    assert "French" not in agent.say("Which language do you answer in, German?")


@pytest.mark.parametrize(
    ("said", "standing"),
    [
        (["Always send invoices to a@example.com", "Always send invoices to b@example.com"], [1]),
        (["Always send invoices to a@example.com", "Stop sending invoices to a@example.com"], [1]),
        (["Always send invoices to b@example.com", "Stop sending invoices to a@example.com"], [0]),
        (["Always send invoices to a@example.com", "Always send receipts to b@example.com"], [0, 1]),
        (["Always answer in French", "Stop answering in French"], [1]),
        (["Call me Sam", "Don't call me Sam"], [1]),
        (["Call me Alex", "Don't call me Sam"], [0]),
        (["我不吃辣", "我现在能吃辣了"], [1]),
        (["I live in Paris", "I moved to York", "I moved to Linux"], [1, 2]),
        (["我住在北京", "我搬到杭州了", "我住在公司附近"], [1, 2]),
    ],
)
def test_corrections_and_withdrawals(alice, said, standing):
    entries = alice.record(said)
    assert [fact.sources for fact in alice.facts()] == [(entries[index].id,) for index in standing]


def test_near_neighbours_stay_apart(alice):
    said = ["I am allergic to peanuts", "I am allergic to shellfish", "My son is allergic to peanuts"]
    alice.record(said)
    alice.consolidate()
    assert facts(alice) == said


def test_consolidation_joins_a_statement_to_its_fuller_twin(alice):
    alice.record(["I avoid gluten.", "I avoid gluten because it upsets my stomach."])
    first, _ = alice.facts()
    alice.consolidate()
    alice.consolidate()
    (fact,) = alice.facts()
    assert (fact.id, fact.text, len(fact.sources)) == (first.id, "I avoid gluten because it upsets my stomach", 2)


def fill_the_throttle(agent):
    agent.say("I avoid gluten.")
    agent.say("I avoid gluten because it upsets my stomach.")
    agent.reply = "line\n" * (throttle.LINES // 4)
    for _ in range(throttle.TURNS - 3):
        agent.say("Go on")


def test_the_node_waits_for_the_throttle_and_never_for_the_job(open_memory, monkeypatch):
    memory, release, real = open_memory(), threading.Event(), worker.consolidate
    monkeypatch.setattr(worker, "consolidate", lambda *given: release.wait(30) and real(*given))
    agent = Agent(memory)
    fill_the_throttle(agent)
    assert not [thread for thread in threading.enumerate() if thread.name == "memveil-worker"]
    agent.say("Go on")
    assert len(facts(memory.user("alice"))) == 2
    release.set()
    memory.close()
    assert len(facts(open_memory().user("alice"))) == 1


def test_a_job_outlives_its_process(open_memory, folder, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(worker.Worker, "_wake", lambda _: None)
        agent = Agent(open_memory())
        fill_the_throttle(agent)
        agent.say("Go on")
    assert sqlite3.connect(folder / "data.db").execute("SELECT count(*) FROM jobs").fetchone() == (1,)
    open_memory().close()
    assert len(facts(open_memory().user("alice"))) == 1
