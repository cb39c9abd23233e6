"""Nothing is shown without what may have changed it, and an outdated thing never comes back unmarked."""

from datetime import timedelta

import pytest

from memveil import Policy, Retention
from support import Agent, exported, facts

RENT = "How do I ask for a repair? We pay 1,150 a month in rent and the heating has been out for days."
LESS = "We talked the landlord down, so the rent is 980 from now on. Should that be in writing?"
ASKED = "Help me plan the budget for our flat."


@pytest.fixture
def changed(alice, clock):
    (first,) = alice.record([RENT], thread="a")
    clock.advance(days=30)
    (second,) = alice.record([LESS], thread="b")
    return first, second


def test_a_change_told_as_a_story_follows_what_it_changes(alice, clock, changed):
    for days in (0, 150):
        clock.advance(days=days)
        block = alice.explain("Who should fix the heating?").text
        assert -1 < block.find("1,150") < block.rfind("980")
    found = [hit.text for hit in alice.recall("heating", limit=2)]
    assert ["980" in each for each in found] == [False, True]


def test_the_search_tool_gives_the_update_too(memory, alice, clock, changed):
    clock.advance(days=150)
    alice.recall("heating")  # which waits for the vectors
    recall = alice._recall(alice._subject())
    block = recall.block({"hits": recall.look_up("heating")[:1]}, []).text
    assert -1 < block.find("1,150") < block.find("980")


def test_forgetting_the_update_leaves_the_earlier_marked(alice, clock, changed):
    assert "may no longer hold" not in alice.explain(ASKED).text
    alice.forget(changed[1].id)
    lines = [line.text for line in alice.explain(ASKED).lines if "1,150" in line.text]
    assert lines
    assert all("may no longer hold" in line for line in lines)
    assert "980" not in exported(alice)


@pytest.mark.parametrize("soft", [False, True])
def test_forgetting_a_move_does_not_put_the_user_back(alice, soft):
    _, moved = alice.record(["I live in Leeds", "I moved to York"])
    alice.forget(moved.id, soft=soft)
    assert facts(alice) == []
    assert "Leeds" not in alice.explain("Where do I live?").text
    alice.restore() if soft else alice.record(["I live in Leeds"])
    assert facts(alice) == ["I moved to York" if soft else "I live in Leeds"]


@pytest.mark.parametrize("options", [{}, {"notes": False}, {"retention": Retention(journal=Policy(timedelta(7)))}])
@pytest.mark.parametrize(
    ("said", "correction", "right"),
    [
        ("my daughter is allergic to walnuts", "oops no, i meant pecans", "pecans"),
        ("我对芒果过敏", "说错了，是菠萝", "菠萝"),
    ],
)
def test_a_correction_lives_as_long_as_what_it_corrects(open_memory, clock, options, said, correction, right):
    memory = open_memory(**options)
    agent = Agent(memory)
    for each in (said, correction):
        agent.say(each, thread="t")
    assert right in agent.say("Hello")
    clock.advance(days=300)
    memory.sweep()
    assert right in memory.user("alice").explain("Hello").text
    clock.advance(days=100)
    memory.sweep()
    assert right not in exported(memory.user("alice"))


def test_an_update_outlives_its_own_time_while_the_earlier_is_renewed(memory, alice, clock, changed):
    earlier = alice.export()["note"][0]["id"]
    clock.advance(days=300)
    alice.confirm(earlier)
    clock.advance(days=300)
    memory.sweep()
    assert "980" in alice.explain(ASKED).text


@pytest.mark.parametrize(
    "said",
    [
        ["I ride a Ducati", "I ride the bus to work"],
        ["I have a cat called Miso", "My brother has a cat called Tofu"],
        ["I play the cello", "I play the drums too"],
    ],
)
def test_only_a_sure_verdict_retires_a_fact(alice, said):
    alice.record(said)
    alice.consolidate()
    assert said[0] in facts(alice)


def test_an_agents_own_rule_outranks_a_shared_one_for_that_agent_only(open_memory):
    shared, own = open_memory().user("alice"), open_memory(scope="travel").user("alice")
    shared.record(["Always answer in French"])
    own.record(["Always answer in German"])
    assert (facts(shared), facts(own)) == (["Always answer in French"], ["Always answer in German"])
    assert "may no longer hold" not in shared.explain("Hello").text


def test_an_event_that_was_moved_forward_does_not_return_on_its_old_date(alice, clock):
    alice.record(["My flight to Rome is on 20 March", "I rebooked, my flight to Rome is now tomorrow"])
    assert [each for each in facts(alice) if "tomorrow" in each] == facts(alice) != []
    clock.advance(days=3)
    assert facts(alice) == []


def test_forgetting_that_an_event_was_moved_does_not_put_it_back(alice):
    _, moved = alice.record(
        ["I have a dentist appointment on Wednesday", "My dentist appointment has been moved to Friday"]
    )
    alice.forget(moved.id)
    assert all("may no longer hold" in line.text for line in alice.explain("Hello").lines if "Wednesday" in line.text)


def test_a_pending_change_puts_the_fact_in_doubt_and_declining_it_leaves_the_fact(open_memory):
    alice = open_memory(sensitive="ask").user("alice")
    alice.record(["I take 10 mg of lisinopril every day"])
    alice.confirm(alice.facts(pending=True)[0].id)
    alice.record(["I now take 20 mg of lisinopril every day"])
    block = alice.explain("Hello").text
    assert ("may no longer hold" in block, "20 mg" in block) == (True, False)
    alice.forget(alice.facts(pending=True)[0].id)
    (fact,) = alice.facts()
    alice.confirm(fact.id)
    assert "- (2026-03-02) I take 10 mg" in alice.explain("Hello").text


def test_an_allergy_is_shown_even_if_its_updates_do_not_fit(open_memory):
    alice = open_memory(budget=300).user("alice")
    story = "，医生说还要再观察一段时间，这期间家里做饭、在学校吃饭和出门买零食都得继续留心配料表，不能大意"
    alice.record(["我儿子对花生过敏"])
    for news in ["我儿子的花生过敏好像轻了一些", "我儿子上周复查了花生过敏", "我儿子开始做花生脱敏治疗了"]:
        alice.record([news + story])
    assert "我儿子对花生过敏" in alice.explain("你好").text


def test_restoring_an_expired_version_does_not_let_it_outlive_its_change(alice, clock):
    alice.record(["I live in Leeds"])
    clock.advance(days=3)
    alice.record(["I moved to York"])
    clock.advance(days=363)
    assert alice.restore()["fact"] == 1
    clock.advance(days=10)
    assert facts(alice) == ["I moved to York"]


def test_every_rule_returns_after_a_temporary_one_that_overrode_two(alice, clock):
    rules = ["Always answer in French", "Always keep your answers short"]
    alice.record([*rules, "This week, give me long answers in German"])
    clock.advance(days=10)
    assert facts(alice) == rules


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use metric units", "以后都用英制单位"),
        ("I prefer tea over coffee", "I prefer coffee over tea"),
        ("I'm allergic to peanuts", "I'm no longer allergic to peanuts"),
        ("I'm on the payments team", "I transferred to the search team"),
        ("My fav drink is cider", "These days my go-to drink is ginger beer"),
        ("I really enjoy running", "I can't stand running these days"),
        ("Ich wohne in Kassel", "Wir sind letzte Woche nach Bremen gezogen"),
    ],
)
def test_however_sure_the_judge_is_the_old_is_never_shown_without_the_new(alice, old, new):
    alice.record([old])
    assert old in alice.explain("Hello").text
    alice.record([new])
    block = alice.explain("Hello").text
    assert old not in block or block.find(old) < block.find(new)


@pytest.mark.parametrize("reply", ["nope, another one", "Again", "不对，换一个"])
def test_turning_down_an_answer_changes_no_fact(alice, reply):
    alice.record(["I live in Leeds. Find me a gym.", ("assistant", "Try the one on the high street.")], thread="t")
    alice.record([reply], thread="t")
    alice.consolidate()
    assert facts(alice) == ["I live in Leeds"]


def test_a_change_follows_what_it_changes_and_not_every_fact(alice, clock):
    said = ["I'm allergic to sesame.", "I drive a Fiesta.", "I swim on Tuesdays.", "Swimming's on Thursdays now."]
    for thread, text in enumerate(said):
        alice.record([text], thread=thread)
    alice.consolidate()
    lines = [each.text for each in alice.explain("Hello").lines if each.section == "core"]
    assert [("sesame" in each, "Thursdays" in each) for each in lines] == [(True, False)]
