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
