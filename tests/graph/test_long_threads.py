"""A thread stores each message once, and a long paste holds nobody up."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph

from memveil import InputError, StoreError
from memveil_redaction._packed import join, pack, split, unpack
from support import Agent, calling, config, journal, user_says

THREAD = config(thread="t")


def text(number):
    return f"Message {number}: " + "the kiln is still warm. " * 20


@pytest.fixture
def graph(memory):
    def agent(state):
        return {"messages": [AIMessage(text(len(state["messages"])))]}

    return StateGraph(MessagesState).add_node(agent).add_edge(START, "agent").compile(memory.checkpointer())


def stored(place):
    return place.query("data", "SELECT sum(length(sealed)) FROM checkpoints")[0][0]


def texts(graph, settings=THREAD):
    return [message.text for message in graph.get_state(settings).values["messages"]]


@pytest.mark.both_databases
def test_a_thread_grows_by_the_turn_and_every_checkpoint_reads_whole(graph, place):
    sizes = []
    for turn in range(30):
        graph.invoke(user_says(text(2 * turn)), THREAD)
        sizes.append(stored(place))
    assert sizes[-1] - sizes[-11] < 1.2 * sizes[9]
    history = [[each.text for each in state.values["messages"]] for state in graph.get_state_history(THREAD)]
    assert {len(each) for each in history} == set(range(61))
    assert all(each == [*map(text, range(len(each)))] for each in history)


def test_a_prune_drops_removed_messages_and_the_thread_goes_on_in_any_process(open_memory, graph, place):
    for turn in range(10):
        state = graph.invoke(user_says(text(2 * turn)), THREAD)
    graph.update_state(THREAD, {"messages": [RemoveMessage(each.id) for each in state["messages"][2:]]})
    open_memory().checkpointer().prune(["t"])
    assert stored(place) < 3000
    graph.update_state(THREAD, {"messages": state["messages"][2:4]})
    graph.invoke(user_says(text(4)), THREAD)
    assert texts(graph) == [*map(text, range(6))]


def test_a_message_that_only_an_old_checkpoint_holds_is_found(graph, alice):
    state = graph.invoke(user_says(text(0) + "The zebra merger is off."), THREAD)
    graph.update_state(THREAD, {"messages": [RemoveMessage(state["messages"][0].id)]})
    assert not alice.forget(mentioning="giraffe").deleted
    assert alice.forget(mentioning="zebra").deleted == {"thread": 1}


@pytest.mark.parametrize("damage", ["DELETE FROM checkpoints", "UPDATE checkpoints SET sealed = x'00'"])
def test_a_lost_or_altered_piece_is_an_error(graph, place, damage):
    graph.invoke(user_says(text(0)), THREAD)
    place.query("data", f"{damage} WHERE task = 'piece'")
    with pytest.raises(StoreError, match="altered"):
        texts(graph)


VALUES = st.recursive(st.text(max_size=150) | st.integers(-9, 9**9) | st.none(), st.lists, max_leaves=9)


@given(VALUES | st.lists(VALUES) | st.dictionaries(st.text() | st.integers(0, 9), VALUES))
def test_any_value_is_the_same_once_split_and_joined(value):
    assert unpack(join(split(pack(value)))) == value


def test_a_long_message_is_journaled_as_a_marked_excerpt_and_its_thread_is_whole(open_memory):
    pasted = "The kiln is still warm. " * 100 + "The end."
    for user, limit, ending in [("alice", 1000, "1,408 more characters were not kept.)"), ("bob", None, "The end.")]:
        memory = open_memory(message_excerpt=limit)
        agent = Agent(memory, memory.checkpointer())
        agent.say(pasted, user=user, thread=user)
        assert journal(memory.user(user))[0].endswith(ending)
        assert texts(agent.graph, config(user, user))[0] == pasted
    with pytest.raises(InputError, match="number of bytes"):
        open_memory(message_excerpt=10)


def test_a_large_tool_result_is_scrubbed_in_another_process(memory, monkeypatch):
    from memveil_redaction._engine import Engine

    redact, longest, parent = Engine.redact_turn, [0], os.getpid()

    def redact_turn(self, passages, known=()):
        longest.extend(len(each.text) for each in passages if each.excerpt is None and os.getpid() == parent)
        return redact(self, passages, known)

    monkeypatch.setattr(Engine, "redact_turn", redact_turn)
    rows = [{"row": n, "note": "fine"} for n in range(5000)]
    call, agent = calling("orders"), Agent(memory, memory.checkpointer())
    result = json.dumps([*rows, {"card": "4111 1111 1111 1111"}])
    agent.reply = [call, ToolMessage(result, tool_call_id=call.tool_calls[0]["id"]), AIMessage("Done.")]
    agent.say("List them", thread="t")
    assert json.loads(texts(agent.graph)[2]) == [*rows, {"card": "[CARD]"}]
    assert max(longest) < 1000
