"""Forgetting one thing keeps the rest of its conversation, where that is safe."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from memveil import MemoryState
from memveil._services.forgetting.conversations import RestOfTheConversations
from support import Agent, Scripted, calling, config, user_says

T = config(thread="t")
SAID = ["Is the kiln hot?", "I live in Leeds.", "What glaze suits a teapot?"]
REST = ["Is the kiln hot?", "Noted.", "What glaze suits a teapot?", "Noted."]


class WithASummary(MemoryState):
    summary: str


def talked(memory, saver=None, **options):
    agent = Agent(memory, memory.checkpointer(saver), **options)
    for text in SAID:
        agent.say(text, thread="t")
    return agent


def texts(graph):
    return [each.text for each in graph.get_state(T).values.get("messages", [])]


@pytest.mark.both_databases
@pytest.mark.parametrize("saver", [None, InMemorySaver])
@pytest.mark.parametrize("by", ["id", "mention"])
def test_the_thread_goes_on_under_a_new_key_without_the_turn(memory, alice, saver, by):
    agent = talked(memory, saver and saver())
    old = memory._store.threads.find("t")
    receipt = alice.forget(alice.facts()[0].id) if by == "id" else alice.forget(mentioning="Leeds")
    assert (receipt.complete, receipt.deleted["thread"], "1 conversation(s)" in str(receipt.kept)) == (True, 1, True)
    assert not memory._store.threads.stands(old)
    assert (texts(agent.graph), len([*agent.graph.get_state_history(T)])) == (REST, 1)
    agent.say("Thanks", thread="t")
    assert texts(agent.graph) == [*REST, "Thanks", "Noted."]
    assert [each.text for each in alice.entries()].count("Is the kiln hot?") == 1
    assert "Leeds" not in json.dumps(alice.export(everything=True))


def test_in_the_chat_the_request_goes_too(memory, alice):
    model = Scripted(replies=["Noted."] * 3, prompts=[])
    chat = create_agent(model, memory.tools(), middleware=[memory.middleware()], checkpointer=memory.checkpointer())
    for text in SAID:
        chat.invoke(user_says(text), T)
    model.replies[:] = [calling("forget_memory", what="I live in Leeds"), "I have forgotten Leeds."]
    chat.invoke(user_says("Forget that I live in Leeds"), T)
    chat.invoke(user_says("Thanks"), T)
    assert texts(chat) == [*REST, "Thanks", "Done."]
    assert "Leeds" not in str(model.prompts[-1]) + json.dumps(alice.export(everything=True))


def test_a_turn_goes_whole_if_the_part_of_a_tools_result_that_the_journal_lacks_has_it(memory, alice):
    agent, call = talked(memory), calling("fetch")
    result = ToolMessage("Nothing new. " * 200 + "They live in Leeds.", tool_call_id=call.tool_calls[0]["id"])
    agent.reply = [call, result, ("assistant", "Fetched.")]
    agent.say("Fetch the page", thread="t")
    alice.forget(alice.facts()[0].id)
    assert texts(agent.graph) == REST


@pytest.mark.parametrize(
    "update",
    [
        {"summary": "They are from West Yorkshire."},
        {"messages": [HumanMessage("They are from West Yorkshire.", additional_kwargs={"lc_source": "summarization"})]},
        {"messages": [SystemMessage("They are from West Yorkshire.")]},
        None,
    ],
)
def test_a_thread_that_could_hold_it_in_other_words_is_wiped(memory, alice, update):
    agent = talked(memory, state=WithASummary)
    if update:
        agent.graph.update_state(T, update)
    else:
        agent.reply = lambda: interrupt("Book a plumber in West Yorkshire?")
        agent.say("Fix the sink", thread="t")
    assert not alice.forget(alice.facts()[0].id).kept
    assert agent.graph.get_state(T).values == {}


def test_nothing_is_put_back_after_another_deletion(memory, alice, monkeypatch):
    agent, put_back = talked(memory), RestOfTheConversations.put_back
    monkeypatch.setattr(RestOfTheConversations, "put_back", lambda self: alice.forget(thread="t") and put_back(self))
    alice.forget(alice.facts()[0].id)
    assert texts(agent.graph) == []


def test_the_rest_expires_when_the_thread_would_have(memory, alice, clock):
    agent = talked(memory)
    clock.advance(days=20)
    alice.forget(mentioning="Leeds")
    assert [each.text for each in agent.graph.get_state(T).values["messages"]] == REST
    clock.advance(days=11)
    assert not agent.graph.get_state(T).values
