"""A turn is journaled though its messages were summarised away, and a thread outlives a message that is too long."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.messages import RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from memveil import InputError, PrivacyWarning
from support import Agent, Scripted, calling, config, facts, journal, user_says

SUMMARY = "I am allergic to summaries."


@tool
def look_up(what: str) -> str:
    """Look something up."""
    return f"Found {what}"


def summarising(memory, replies, *more, checkpointer=None, ours_first=True):
    summariser = SummarizationMiddleware(Scripted(replies=[SUMMARY] * 9), trigger=("messages", 4), keep=("messages", 2))
    middleware = [memory.middleware(), summariser][:: 1 if ours_first else -1]
    return create_agent(
        Scripted(replies=replies), [look_up], middleware=[*middleware, *more], checkpointer=checkpointer
    )


def assert_is_journaled(alice, agent_state):
    assert SUMMARY in agent_state["messages"][0].text
    assert facts(alice) == ["I love jazz"]
    said = [text for text in journal(alice) if "Found" in text or "jazz" in text or "summar" in text]
    assert said == ["I love jazz", "Found a", "Found b", "Found c"]


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("earlier", [[], ["Hello"]])
def test_a_summary_in_the_middle_of_a_turn(memory, alice, ours_first, earlier):
    replies = [*earlier, *(calling("look_up", what=what) for what in "abc")]
    agent = summarising(memory, replies, checkpointer=memory.checkpointer() if earlier else None, ours_first=ours_first)
    states = [agent.invoke(user_says(text), config(thread="t")) for text in [*earlier, "I love jazz"]]
    assert_is_journaled(alice, states[-1])


def test_a_summary_in_a_turn_that_other_processes_resume(open_memory, alice):
    given, state = user_says("I love jazz"), None
    for replies in [*([calling("look_up", what=what)] for what in "abc"), []]:
        memory = open_memory()
        agent = summarising(
            memory, replies, HumanInTheLoopMiddleware({"look_up": True}), checkpointer=memory.checkpointer()
        )
        state, given = agent.invoke(given, config(thread="t")), Command(resume={"decisions": [{"type": "approve"}]})
    assert_is_journaled(alice, state)


def test_a_summary_node_of_the_apps_own_in_a_first_turn(agent, alice):
    agent.reply = lambda: [RemoveMessage(REMOVE_ALL_MESSAGES), ("system", SUMMARY), ("ai", "Done.")]
    agent.say("I love jazz")
    assert journal(alice) == ["I love jazz", "Done."]


def test_a_message_that_the_app_removed_by_itself_is_not_put_back(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.say("Hello", thread="t")
    agent.reply = lambda: [RemoveMessage(agent.prompt[-1].id), ("ai", "Refused.")]
    agent.say("Something rude", thread="t")
    assert journal(alice) == ["Hello", "Noted.", "Refused."]


def test_a_message_over_the_limit_is_refused_before_the_model_and_its_thread_goes_on(memory, alice):
    agent, long = Agent(memory, InMemorySaver()), "word " * 400_001
    with pytest.warns(PrivacyWarning), pytest.raises(InputError, match=r"over the limit.*add_document"):
        agent.say(long, thread="t")
    assert agent.prompt == []
    agent.say("I love jazz", thread="t")
    assert [each.text[:22] for each in agent.prompt] == ["(A message was left ou", "I love jazz"]
    assert facts(alice) == ["I love jazz"]
    with pytest.raises(InputError, match="over the limit"):
        Agent(memory).graph.invoke({"messages": [long, "Sum it up"]}, {"configurable": {"user_id": "alice"}})
