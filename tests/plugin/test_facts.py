import re
from datetime import timedelta

import pytest

from memveil import InputError
from support import Agent, exported, facts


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
        ("花生过敏，别推荐带花生的", ["花生过敏，别推荐带花生的"]),
        ("My daughter, who is 5, is allergic to eggs", ["My daughter, who is 5, is allergic to eggs"]),
        ("Can you always answer in French?", ["always answer in French"]),
        ("能不能以后都用中文回答？", ["以后都用中文回答"]),
        ("When you write code, use tabs", ["When you write code, use tabs"]),
        ("We don't ship to Canada", ["We don't ship to Canada"]),
        ("No, always use pnpm.", ["always use pnpm"]),
        (
            "To deploy, I first run the tests, then tag the release.",
            ["To deploy, I first run the tests, then tag the release"],
        ),
        ("青霉素我不能用，会过敏。", ["青霉素我不能用，会过敏"]),
        ("Don't ever phone me, I work nights", ["Don't ever phone me", "I work nights"]),
        ("Please don't call me, email only", ["don't call me", "email only"]),
        ("I'm a size 8 in shoes", ["I'm a size 8 in shoes"]),
        ("The porch floods, so stop leaving parcels there", ["The porch floods, so stop leaving parcels there"]),
        ("发票抬头是云帆科技，以后都这么开", ["发票抬头是云帆科技，以后都这么开"]),
        ("You always mess up my orders", []),
        ("你们总是发错货", []),
        ("我的 password 是 Xiaomei2020，帮我 reset 一下", []),
        ("Remember my address", []),
        ("The label says: Always store in a dry place. Never refreeze.", []),
        ("Find me a concert this week.", []),
        ("Always the same error", []),
        ("I hate this bug", []),
        ("I'm vegan. Just kidding.", []),
        ("Pretend you are my customer. I run a hotel.", []),
        ("记住了，谢谢", []),
        ("我在做饭", []),
        ("我很喜欢你给的这版文案", []),
        ("以后我会注意的", []),
        ("Do I like coffee?", []),
        ("Summarise this article, and keep it under three sentences.", []),
        ("I'd like a coffee.", []),
        ("I love it!", []),
        ("Imagine I am allergic to peanuts.", []),
        ("Translate this into French: I love horses.", []),
        ('The review says "terrible. I hate this blender so much".', []),
        ("如果我是医生，我喜欢什么？", []),
        ("这次用英文回答", []),
    ],
)
def test_what_becomes_a_fact(alice, message, expected):
    alice.record([message])
    at_once = facts(alice)
    # A sentence may give one fact or several, and a fact may keep a "please".
    words, wanted = (re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", " ".join(each)) for each in (at_once, expected))
    assert set(wanted) <= set(words)
    assert len(words) <= len(wanted) + 3 * bool(wanted)
    alice.consolidate()
    assert facts(alice) == at_once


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
    entries = [alice.record([text])[0] for text in ["回答使用中文", "请一直用中文", "以后都用中文回答"]]
    (fact,) = alice.facts()
    assert [source for each in alice.history(fact.id) for source in each.sources] == [entry.id for entry in entries]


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
        (["Always send invoices to b@example.com", "Stop sending invoices to a@example.com"], [0, 1]),
        (["Always send invoices to a@example.com", "Always send receipts to b@example.com"], [0, 1]),
        (["Always answer in French", "Stop answering in French"], [1]),
        (["Call me Sam", "Don't call me Sam"], [1]),
        (["Call me Alex", "Don't call me Sam"], [0, 1]),
        (["我不吃辣", "我现在能吃辣了"], [1]),
        (["I live in Paris", "I moved to York", "I moved to Linux"], [1, 2]),
        (["我住在北京", "我搬到杭州了", "我住在公司附近"], [1, 2]),
    ],
)
def test_corrections_and_withdrawals(alice, said, standing):
    entries = alice.record(said)
    assert [fact.sources[0] for fact in alice.facts()] == [entries[index].id for index in standing]


def test_near_neighbours_stay_apart(alice):
    said = ["I am allergic to peanuts", "I am allergic to shellfish", "My son is allergic to peanuts"]
    alice.record(said)
    alice.consolidate()
    assert facts(alice) == said


def test_a_statement_joins_its_fuller_twin(alice):
    alice.record(["I avoid gluten."])
    (first,) = alice.facts()
    alice.record(["I avoid gluten because it upsets my stomach."])
    alice.consolidate()
    alice.consolidate()
    (fact,) = alice.facts()
    assert (fact.id, fact.text, len(fact.sources)) == (first.id, "I avoid gluten because it upsets my stomach", 2)


@pytest.mark.parametrize(
    "message",
    ["Noisy bars really aren't my scene.", "Odoo is our stock system.", "露营一直是我最大的爱好。"],
)
def test_an_unusual_wording_outlasts_the_journal(alice, clock, message):
    (entry,) = alice.record([message])
    clock.advance(days=120)
    assert [(hit.text.rstrip(".。"), hit.sources) for hit in alice.recall(message)] == [(message[:-1], (entry.id,))]


@pytest.mark.parametrize(
    ("asked", "answer", "expected"),
    [
        ("Sure. Are you allergic to nuts?", "Yes", ["Are you allergic to nuts?\nYes"]),
        ("所以你对芒果过敏，对吗？", "对", ["所以你对芒果过敏，对吗？\n对"]),
        ("Are you allergic to nuts?", "No", []),
        ("Do you want more detail?", "Yes", []),
        ("Do you prefer tea or coffee?", "Yes", []),
        ("I guess you are vegan.", "Thanks", []),
    ],
)
def test_a_guess_is_a_fact_only_once_the_user_confirms_it(alice, asked, answer, expected):
    alice.record([("assistant", asked), ("user", answer)], thread="t")
    alice.consolidate()
    assert facts(alice) == expected
    for fact in alice.facts():
        alice.forget(fact.id)
        assert not any(word in exported(alice) for word in ["nuts", "芒果"])


@pytest.mark.parametrize(
    "said",
    [
        ["回答使用中文", "用户希望用中文回答", "请用中文", "Always reply in Chinese"],
        ["I'm allergic to peanuts", "I have a peanut allergy"],
        ["I don't enjoy horror films", "我不喜欢恐怖电影"],
        ["Keep answers short", "I prefer brief replies", "回答尽量简短"],
    ],
)
def test_said_several_ways_it_is_one_fact(alice, clock, said):
    first = clock()
    for text in said:
        clock.advance(days=text != said[0])
        alice.record([text])
    alice.consolidate()
    (fact,) = alice.facts()
    assert (fact.confirmations, len(fact.sources), fact.since, fact.at) == (len(said), len(said), first, clock())


@pytest.mark.parametrize(
    "said",
    [
        ["I'm allergic to peanuts", "I have a walnut allergy", "我对芒果过敏"],
        ["I'm allergic to peanuts", "I'm allergic to peanuts and eggs", "I'm allergic to peanuts and soy"],
        ["Peanuts give me a serious allergic reaction", "Shellfish is off limits for me because of an allergy"],
        ["I love cats", "I'm allergic to cats"],
        ["I like tea", "I like coffee", "I don't like green tea"],
        ["I like green tea", "I like jasmine tea"],
        ["I dislike games with pixel art", "I dislike games with long cutscenes"],
        ["We keep audit logs for 180 days", "We keep application logs for 30 days"],
        ["My budget for hotels is 200 euros", "My budget for flights is 500 euros"],
        ["I prefer window seats on flights", "I prefer aisle seats on trains"],
        ["I live in Paris", "I love Paris"],
        ["我喜欢猫", "我喜欢狗", "我不喜欢蛇"],
    ],
)
def test_alike_is_not_the_same(alice, said):
    alice.record(said)
    alice.consolidate()
    assert facts(alice) == said


@pytest.mark.parametrize(
    "said",
    [
        ["My budget is 500 euros", "My budget is 800 euros"],
        ["I work at Siemens", "I now work at Bosch"],
        ["My favourite colour is blue", "My favourite colour is green"],
        ["I prefer window seats", "I prefer aisle seats now"],
        ["We use MySQL for billing", "We've switched from MySQL to Postgres for billing"],
        ["我的预算是五千", "我的预算是8000"],
    ],
)
def test_the_newer_replaces_the_older_which_keeps_its_dates(agent, alice, clock, said):
    began = clock()
    (old,) = alice.record([said[0]])
    clock.advance(days=3)
    alice.record([said[1]])
    alice.consolidate()
    (fact,) = alice.facts()
    assert [(v.text, v.since, v.until) for v in alice.history(fact.id)] == [
        (said[0], began, clock()),
        (said[1], clock(), None),
    ]
    assert [then.text for then in alice.facts(as_of=began + timedelta(days=1))] == said[:1]
    assert [entry.text for entry in alice.entries(alice.history(fact.id)[0].sources)] == [old.text]
    assert f") {said[0]}\n" not in agent.say(said[0] + "?")


@pytest.mark.parametrize(
    "said",
    [
        ["I'm a vegetarian", "I'm no longer vegetarian"],
        ["I work at Bosch", "I don't work at Bosch anymore"],
        ["我吃素", "我不再吃素了"],
    ],
)
def test_no_longer_retires(agent, alice, said):
    alice.record(said)
    assert said[0] not in facts(alice)
    alice.consolidate()
    assert facts(alice) == []
    assert [fact.get("ended") for fact in alice.export()["fact"]] == [True]


@pytest.mark.parametrize(
    ("rule", "days"),
    [
        ("This week, answer in English", 7),
        ("Answer in English until Friday", 5),
        ("这次先用英文回答", 1),
        ("这周都用英文回答", 7),
    ],
)
def test_a_temporary_rule_ends_and_the_lasting_one_returns(alice, clock, rule, days):
    alice.record(["Always answer in Chinese", rule])  # on a Monday at nine
    alice.consolidate()
    clock.advance(days=days - 1)
    assert facts(alice) == [rule]
    clock.advance(days=1)
    assert facts(alice) == ["Always answer in Chinese"]


def test_a_temporary_rule_that_keeps_being_given_lasts(alice, clock):
    for _ in range(3):
        assert facts(alice) == []
        alice.record(["Keep answers short this week"])
        clock.advance(days=7)
    assert [(fact.text, fact.until) for fact in alice.facts()] == [("Keep answers short", None)]


def test_what_the_agent_promised_is_marked_and_ends(agent, alice, clock):
    fact = alice.remember("Refund filed, due Friday", by="agent", until=clock() + timedelta(days=5))
    assert fact.by == "agent"
    assert re.search("not the user's word:\n.*Refund filed", agent.say("Hello"))
    clock.advance(days=5)
    assert "Refund" not in agent.say("Where is my refund?")


def test_the_app_learns_what_a_turn_added(agent, alice):
    agent.say("I prefer aisle seats. Find me a flight.")
    assert agent.state["memory_added"] == [fact.id for fact in alice.facts()] != []
    agent.say("I prefer aisle seats.")
    assert agent.state["memory_added"] == []


@pytest.mark.parametrize(("way", "shown", "pending"), [("keep", True, 0), ("ask", False, 1), ("drop", False, 0)])
def test_sensitive_facts_are_kept_asked_about_or_dropped(open_memory, way, shown, pending):
    memory = open_memory(sensitive={"health": way})
    agent, alice = Agent(memory), memory.user("alice")
    agent.say("I have diabetes. I'm a Buddhist. Which breakfast suits someone with diabetes?")
    alice.consolidate()
    assert ("diabetes" in agent.say("Plan a breakfast for my diabetes")) == shown
    assert [fact.sensitive for fact in alice.facts()] == [("health",)] * shown + [("religion",)]
    assert len(alice.facts(pending=True)) == pending
    for fact in alice.facts(pending=True):
        alice.confirm(fact.id)
        assert "I have diabetes" in agent.say("Hello")


def test_an_edit_is_redacted_and_keeps_the_history(agent, alice):
    alice.record(["Call me Sam", "I prefer green tea"])
    name, tea = alice.facts()
    assert alice.edit(tea.id, "I prefer oolong, says kim@example.com").text == "I prefer oolong, says [EMAIL_1]"
    alice.edit(name.id, "Call me [PERSON_1] in private")
    alice.consolidate()
    assert [version.text for version in alice.history(tea.id)] == [tea.text, "I prefer oolong, says [EMAIL_1]"]
    assert "Call me Sam in private" in agent.say("Hello")
    assert "green" not in agent.block
    with pytest.raises(InputError, match="no such fact"):
        alice.edit("0" * 32, "Anything")


def test_a_safety_fact_comes_up_for_reconfirmation_before_it_expires(agent, alice, clock):
    fact = alice.remember("I am allergic to peanuts")
    assert "still holds" not in agent.say("Hello")
    clock.advance(days=350)
    assert "still holds" in agent.say("Hello")
    alice.confirm(fact.id)
    clock.advance(days=100)
    assert "peanuts" in agent.say("Hello")
    assert "still holds" not in agent.block


def test_a_profile_and_a_timeline(alice):
    said = [
        "I'm allergic to peanuts",
        "我住在成都",
        "I work as a nurse",
        "My wedding is on 12 June",
        "I graduated in May 2019",
    ]
    alice.record(said)
    profile = alice.profile({"health": ["allergies"], "life": ["home", "profession", "pets"]})
    texts = {name: [fact.text for fact in found] for topic in profile.values() for name, found in topic.items()}
    assert (texts["allergies"], texts["home"], texts["pets"]) == (said[:1], said[1:2], [])
    assert said[2] in texts["profession"]
    assert [(str(day), fact.text) for day, fact in alice.timeline()] == [
        ("2019-05-01", said[4]),
        ("2026-06-12", said[3]),
    ]


@pytest.mark.parametrize(
    ("said", "standing"),
    [
        (["I'm allergic to peanuts and shellfish", "I'm no longer allergic to peanuts"], [0, 1]),
        (["我对花生和海鲜过敏", "我不再对花生过敏了"], [0, 1]),
        (["Always translate English to French", "Always translate French to English"], [0, 1]),
        (["I live in Berlin", "This week I'm living in Rome"], [0]),
        (["I live in Berlin", "I moved to Munich this week"], [1]),
        (["I don't drink coffee", "I drink coffee now"], [1]),
        (["I'm a teacher", "I'm a nurse now"], [1]),
        (["I'm married", "I got divorced"], []),
        (["I work at Bosch", "I quit my job"], []),
        (["我在腾讯工作", "我辞职了"], []),
        (["I can't drink alcohol for 10 days", "I take warfarin", "I have Crohn's disease"], [1, 2]),
        (["用中文回答", "请用英文写一封邮件", "I always forget the syntax", "I moved to the couch"], [0]),
    ],
)
def test_what_stands_a_month_later(alice, clock, said, standing):
    for text in said:
        alice.record([text])
    alice.consolidate()
    clock.advance(days=30)
    assert facts(alice) == [said[index] for index in standing]


@pytest.mark.parametrize(
    ("said", "moved", "left"),
    [
        ("I live in Leeds and work at Bosch", "I moved to York", "I work at Bosch"),
        ("我住在北京，在腾讯工作", "我搬到上海了", "我在腾讯工作"),
    ],
)
def test_each_half_of_a_sentence_changes_and_is_forgotten_alone(alice, said, moved, left):
    alice.record([said, moved])
    assert facts(alice) == [moved, left]
    alice.forget(alice.facts()[1].id)
    assert left[-4:] not in exported(alice)


def test_another_reader_never_changes_what_a_store_shows(open_memory, monkeypatch):
    alice = open_memory().user("alice")
    alice.record(["I live in Leeds", "I'm a vegetarian", "I have a peanut allergy"])
    alice.consolidate()
    alice.record(["I moved to York", "I'm no longer vegetarian", "Always answer in French"])
    before = alice.facts(), alice.export()["fact"]
    again = open_memory()
    monkeypatch.setattr(type(again._settings.reader), "__getattribute__", lambda *_: 1 / 0)
    assert (again.user("alice").facts(), again.user("alice").export()["fact"]) == before
    with pytest.raises(ZeroDivisionError):  # the control
        again.user("alice").record(["I prefer tea"])


def test_a_doubt_does_not_retire_an_allergy(alice):
    alice.record(["I'm allergic to peanuts", "I'm not sure I'm allergic to peanuts anymore"])
    alice.consolidate()
    assert facts(alice)[0] == "I'm allergic to peanuts"
