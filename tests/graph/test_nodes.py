import asyncio
import base64
import json
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from memveil import DetectorError, InputError, MemoryState, PrivacyWarning, Redactor
from support import Agent, config, exported, facts, journal

pytestmark = pytest.mark.filterwarnings("ignore:.*checkpointer")

HELLO = {"messages": [("user", "Hello")]}


def chain(state, *nodes):
    named = [(f"node{index}", node) for index, node in enumerate(nodes)]
    return StateGraph(state).add_sequence(named).add_edge(START, "node0").compile()


class Flaky:
    name, types, broken = "flaky", frozenset(), False

    def find(self, text):
        if self.broken:
            raise RuntimeError(text)
        return []


def test_ainvoke_and_aprompt(memory, alice):
    async def agent(state: MemoryState):
        return {"messages": [AIMessage((await memory.aprompt(state))[0].text)]}

    alice.remember("I prefer aisle seats")
    state = asyncio.run(chain(MemoryState, memory.inject, agent, memory.flush).ainvoke(HELLO, config()))
    assert "aisle seats" in state["messages"][-1].text
    assert len(journal(alice)) == 2


def test_the_block_is_in_no_stream(agent, alice):
    alice.remember("I prefer aisle seats")
    events = list(agent.graph.stream(HELLO, config(), stream_mode=["values", "updates", "messages", "debug"]))
    assert "aisle" in agent.block
    assert "Hello" in repr(events)
    assert "aisle" not in repr(events)


def test_the_prompt_has_one_system_message_with_the_apps_text_first(memory, alice):
    alice.remember("I prefer aisle seats")
    prompts = []
    graph = chain(MemoryState, memory.inject, lambda state: prompts.append(memory.prompt(state, "Be kind.")))
    graph.invoke({"messages": [SystemMessage("Sell tea."), HumanMessage("Hello")]}, config())
    assert [message.type for message in prompts[0]] == ["system", "human"]
    assert prompts[0][0].text.startswith("Be kind.\n\nSell tea.\n\n<memory>")


def test_tool_calls_and_results_are_part_of_the_turn(agent, alice):
    arguments = {"to": "ingrid@example.com", "card": 4111111111111111, "note": "for the teapot"}
    agent.reply = [
        AIMessage("", tool_calls=[{"name": "pay", "args": arguments, "id": "1"}]),
        ToolMessage("Paid by ingrid@example.com", tool_call_id="1"),
        AIMessage("Done."),
    ]
    agent.say("Pay for it")
    _, call, result, _ = journal(alice)
    assert json.loads(call) == {
        "tool": "pay",
        "arguments": {"to": "[EMAIL_1]", "card": "[CARD]", "note": "for the teapot"},
    }
    assert result == "Paid by [EMAIL_1]"


@pytest.mark.parametrize(("excerpts", "size"), [({}, 2048), ({"read": 100}, 100)])
@pytest.mark.parametrize("words", ["lorem ipsum ", "很长的结果"])
def test_a_large_result_is_kept_as_an_excerpt(open_memory, excerpts, size, words):
    call = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "1"}])
    _, entry = (
        open_memory(tool_excerpts=excerpts).user("a").record([call, ToolMessage(words * 20_000, tool_call_id="1")])
    )
    assert size - 3 <= len(entry.text.removesuffix("…").encode()) <= size


def test_an_excerpt_never_ends_inside_a_value(open_memory):
    result = ToolMessage("paid with 4111 1111 1111 1111 on Monday", name="read", tool_call_id="1")
    (entry,) = open_memory(tool_excerpts={"read": 20}).user("a").record([result])
    assert entry.text == "paid with [CARD]…"


def test_images_and_files_are_recorded_as_a_note(agent, alice):
    data = base64.b64encode(b"pixels" * 50).decode()
    agent.say(
        [
            {"type": "text", "text": f"Look: data:image/png;base64,{data}"},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
            {"type": "file", "base64": data, "mime_type": "application/pdf"},
        ]
    )
    assert journal(alice)[0] == "Look: (image)\n(image)\n(file)"


def test_a_turn_is_every_user_message_since_the_previous_reply(agent, alice):
    history = [("user", "old question"), ("assistant", "old answer"), ("user", "one"), ("user", "two")]
    agent.graph.invoke({"messages": history}, config())
    assert journal(alice) == ["one", "two", "Noted."]


def test_a_short_answer_is_read_with_its_question(memory, alice):
    agent = Agent(memory, InMemorySaver())
    agent.reply = "What is your PIN?"
    agent.say("I am locked out", thread="t")
    agent.say("4821", thread="t")
    assert journal(alice)[2] == "[SECRET]"


def test_a_failed_flush_raises_and_a_retry_stores_the_turn_once(open_memory):
    flaky = Flaky()
    memory = open_memory(redactor=Redactor(detectors=[flaky]))
    agent, alice = Agent(memory, InMemorySaver()), memory.user("alice")
    flaky.broken = True
    with pytest.raises(DetectorError, match="flaky") as raised:
        agent.say("I prefer aisle seats", thread="t")
    assert "aisle" not in str(raised.value)
    assert raised.value.__context__ is None
    assert not any(alice.export().values())
    flaky.broken = False
    state = agent.graph.invoke(None, config(thread="t"))
    alice.record(state["messages"], thread="t")
    assert journal(alice) == ["I prefer aisle seats", "Noted."]


def test_inject_journals_a_turn_that_missed_its_flush(memory, alice):
    agent = Agent(memory, InMemorySaver())
    agent.graph.invoke({"messages": [("user", "one")]}, config(thread="t"), interrupt_before=["flush"])
    agent.say("two", thread="t")
    agent.say("three", thread="t")
    assert journal(alice) == ["one", "Noted.", "two", "Noted.", "three", "Noted."]


@pytest.mark.parametrize("delete", [lambda user: user.erase(), lambda user: user.forget(thread="t")])
@pytest.mark.parametrize("stop", ["agent", "flush", "consolidate"])
def test_a_live_thread_does_not_write_back_what_was_deleted(memory, alice, delete, stop):
    agent = Agent(memory, InMemorySaver())
    agent.graph.invoke({"messages": [("user", "I prefer aisle seats")]}, config(thread="t"), interrupt_before=[stop])
    delete(alice)
    agent.say("Hello", thread="t")
    agent.say("Again", thread="t")
    assert journal(alice) == ["Hello", "Noted.", "Again", "Noted."]


def test_a_run_that_began_before_an_erasure_writes_nothing(agent, alice):
    def erase_and_come_back():
        alice.erase()
        alice.remember("I live in Porto")
        return "Noted."

    agent.reply = erase_and_come_back
    agent.say("I prefer aisle seats")
    assert agent.state["memory_erased"]
    assert (journal(alice), facts(alice)) == ([], ["I live in Porto"])


def test_a_reply_in_flight_does_not_bring_back_a_forgotten_fact(agent, alice):
    fact = alice.remember("I am allergic to peanuts")
    agent.reply = lambda: alice.forget(fact.id) and "You are allergic to peanuts."
    agent.say("What am I allergic to?")
    assert "peanuts" not in exported(alice)


def test_ids_in_the_input_grant_nothing(memory, agent):
    agent.say("I prefer aisle seats")
    agent.say("Hello")
    stolen = {**HELLO, "memory_ids": agent.state["memory_ids"]}
    prompts = []
    without_inject = chain(MemoryState, lambda state: prompts.append(memory.prompt(state)))
    memory.user("bob").remember("I live in Porto")
    for user in ["alice", "bob"]:
        without_inject.invoke(stolen, config(user))
    assert ["aisle" in prompt[0].text for prompt in prompts] == [True, False]


def test_the_context_outranks_the_config_and_the_server_outranks_both(memory):
    @dataclass
    class Context:
        user_id: str

    graph = Agent(memory, context_schema=Context).graph
    graph.invoke(HELLO, config("claimed"), context=Context("context"))
    authenticated = {"configurable": {"langgraph_auth_user_id": "server", "user_id": "claimed"}}
    with pytest.warns(PrivacyWarning, match="user_id differs"):
        graph.invoke(HELLO, authenticated, context=Context("context"))
    assert [len(journal(memory.user(user))) for user in ["claimed", "context", "server"]] == [0, 2, 2]


@pytest.mark.parametrize("configurable", [{}, {"user_id": None}, {"user_id": ""}, {"user_id": ["alice"]}])
def test_no_user_is_an_error(agent, configurable):
    with pytest.raises(InputError, match="user"):
        agent.graph.invoke(HELLO, {"configurable": configurable})


def test_a_state_without_the_ids_is_an_error(memory):
    with pytest.raises(InputError, match="MemoryState"):
        Agent(memory, state=MessagesState).say("Hello")


def test_messages_under_another_key(open_memory):
    class State(MemoryState):
        chat: Annotated[list, add_messages]

    wrong, right = open_memory(), open_memory(messages_key="chat")
    with pytest.raises(InputError, match="messages_key"):
        chain(State, wrong.inject).invoke({"chat": ["Hello"]}, config())
    chain(State, right.inject, right.flush).invoke({"chat": ["Hello"]}, config())
    assert journal(right.user("alice")) == ["Hello"]
