import asyncio
import operator
import sqlite3
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel, SecretStr

from memveil import InputError, MemoryState, Policy, PrivacyWarning, Redactor, Retention, StoreError
from support import Agent, calling, config, exported, journal, on_disk, user_says

CARD = "4111 1111 1111 1111"
T = config(thread="t")
AS_THE_APP = {"configurable": {"thread_id": "t"}}


def sqlite_saver(folder):
    folder.mkdir(exist_ok=True)
    return SqliteSaver(sqlite3.connect(folder / "app.db", check_same_thread=False))


@pytest.fixture(params=["embedded", "in memory", "sqlite"])
def saver(request, memory, folder):
    return memory.checkpointer(
        {"embedded": lambda: None, "in memory": InMemorySaver, "sqlite": lambda: sqlite_saver(folder)}[request.param]()
    )


def stored(saver, folder):
    """How many checkpoints the inner saver holds."""
    if inner := [*saver._inner.saver.list(None)]:
        return len(inner)
    return sqlite3.connect(folder / "data.db").execute("SELECT count(*) FROM checkpoints").fetchone()[0]


def one_node(state, node, saver):
    return StateGraph(state).add_node("node", node).add_edge(START, "node").compile(saver)


def texts(graph, where=T):
    return [message.text for message in graph.get_state(where).values.get("messages", [])]


@pytest.mark.parametrize("inner", ["embedded", "in memory", "async sqlite"])
def test_conformance(memory, tmp_path, inner):
    def as_alice(saver):
        def named(method):
            def call(self, where, *args, **kwargs):
                return method(self, {"configurable": {**where["configurable"], "user_id": "alice"}}, *args, **kwargs)

            return call

        kind = type(saver)
        saver.__class__ = type(
            "Adapter", (kind,), {name: named(getattr(kind, name)) for name in ["aput", "aput_writes"]}
        )
        return saver

    @checkpointer_test(name=inner)
    async def factory():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "app.db")) as sqlite:
            yield as_alice(
                memory.checkpointer({"embedded": None, "in memory": InMemorySaver(), "async sqlite": sqlite}[inner])
            )

    report = asyncio.run(validate(factory))
    assert {name: result.failures for name, result in report.results.items() if result.failures} == {}
    assert report.passed_all_base()


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_resumed_thread_has_its_address_and_not_its_card(memory, saver, durability):
    agent = Agent(memory, saver)
    agent.reply = "Charging 4111-1111-1111-1111, password zx81plus."
    agent.graph.invoke(
        user_says(f"Bill {CARD}, mail kim@example.com. My password is zx81plus"), T, durability=durability
    )
    assert CARD in agent.prompt[-1].text
    asyncio.run(agent.graph.ainvoke(user_says("Thanks"), T, durability=durability))
    assert [message.text for message in agent.prompt[-3:-1]] == [
        "Bill [CARD], mail kim@example.com. My password is [SECRET]",
        "Charging [CARD], password [SECRET].",
    ]
    assert len(journal(memory.user("alice"))) == 4


def test_an_answer_is_scrubbed_in_the_light_of_its_question(memory):
    agent = Agent(memory, memory.checkpointer())
    agent.reply = "What is your PIN?"
    agent.say("I am locked out", thread="t")
    agent.say("4821", thread="t")
    assert texts(agent.graph)[2] == "[SECRET]"


class Booking(BaseModel):
    note: str
    card_number: int
    at: datetime


@dataclass
class Extra:
    order_id: str
    amount: Decimal
    tags: set


class Typed(TypedDict, total=False):
    booking: Booking
    extra: Extra
    machine: dict


def test_state_keeps_its_types_and_machine_values(saver):
    at, number = datetime(2026, 1, 1, tzinfo=UTC), "4111111111111111"
    extra = Extra(number, Decimal(number), {"a"})
    signed = {"type": "thinking", "thinking": f"card {CARD}", "signature": "abc"}
    machine = {
        "id": int(number),
        "run": uuid.uuid4(),
        "raw": CARD.encode(),
        "next_page_token": "a1b2c3d4e5f6",
        7: signed,
    }
    graph = one_node(Typed, lambda _: {}, saver)
    graph.invoke(
        {"booking": Booking(note=f"use {CARD}", card_number=int(number), at=at), "extra": extra, "machine": machine}, T
    )
    assert graph.get_state(T).values == {
        "booking": Booking(note="use [CARD]", card_number=0, at=at),
        "extra": extra,
        "machine": machine,
    }


def test_only_new_content_is_scanned_also_in_a_new_process(open_memory):
    class Counting:
        name, types, read = "counting", frozenset({"SECRET"}), 0

        def find(self, text):
            self.read += len(text)
            return []

    counting, costs = Counting(), []
    for _ in range(2):
        saver = open_memory(redactor=Redactor(detectors=[counting])).checkpointer()
        graph = one_node(MemoryState, lambda state: {"messages": [AIMessage(uuid.uuid4().hex * 9)]}, saver)
        for _ in range(15):
            counting.read = 0
            graph.invoke(user_says(uuid.uuid4().hex * 9), T)
            costs.append(counting.read)
    assert 2 * 32 * 9 <= min(costs) <= max(costs) < 2 * costs[1]


def test_a_thread_belongs_to_its_first_writer(memory, saver):
    graph = Agent(memory, saver).graph
    with pytest.raises(InputError, match="names no user"):
        graph.invoke(user_says("one"), AS_THE_APP)
    graph.invoke(user_says("one"), T)
    for call in [lambda c: graph.invoke(user_says("two"), c), graph.get_state, lambda c: [*graph.get_state_history(c)]]:
        with pytest.raises(InputError, match="another user"):
            call(config("bob", "t"))
    graph.invoke(user_says("three"), AS_THE_APP)
    assert texts(graph, AS_THE_APP) == journal(memory.user("alice")) == ["one", "Noted.", "three", "Noted."]
    assert {each.config["configurable"]["thread_id"] for each in saver.list(None)} == {"t"}


def test_a_user_from_the_context_need_not_be_named_again_on_resume(memory, alice):
    @dataclass
    class Context:
        user_id: str

    agent = Agent(memory, memory.checkpointer(), context_schema=Context)
    alice.remember("I prefer aisle seats")
    agent.reply = lambda: interrupt("Sure?")
    agent.graph.invoke(user_says("Book it"), AS_THE_APP, context=Context("alice"))
    agent.graph.invoke(Command(resume="Booked."), AS_THE_APP)
    assert "aisle" in agent.block
    assert journal(alice) == ["Book it", "Booked."]


def test_time_travel(memory, saver):
    agent = Agent(memory, saver)
    agent.say("one", thread="t")
    past = agent.graph.get_state(T).config
    agent.say("two", thread="t")
    agent.graph.invoke(user_says("other"), agent.graph.update_state(past, {"messages": [AIMessage("edited")]}))
    assert texts(agent.graph) == ["one", "Noted.", "edited", "other", "Noted."]
    assert texts(agent.graph, past) == ["one", "Noted."]


def test_subgraphs_and_send(saver):
    class Notes(TypedDict):
        notes: Annotated[list, operator.add]

    inner = one_node(Notes, lambda state: {"notes": [interrupt("?") + state["notes"][0]]}, None)
    builder = StateGraph(Notes).add_node("inner", inner)
    graph = builder.add_conditional_edges(
        START, lambda _: [Send("inner", {"notes": [f"kim@example.com {CARD}"]})]
    ).compile(saver)
    graph.invoke({"notes": []}, T)
    assert graph.invoke(Command(resume="to "), T)["notes"][-1] == "to kim@example.com [CARD]"


def test_a_delta_channel(saver):
    class Log(TypedDict):
        lines: Annotated[
            list,
            DeltaChannel(lambda state, writes: [*(state or []), *(x for w in writes for x in w)], snapshot_frequency=3),
        ]

    graph = one_node(Log, lambda _: {"lines": [CARD]}, saver)
    for n in "abc":
        graph.invoke({"lines": [n]}, T)
    assert graph.get_state(T).values["lines"] == ["a", "[CARD]", "b", "[CARD]", "c", "[CARD]"]


def test_a_transcript_channel(memory):
    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel]

    inner = InMemorySaver()
    graph = one_node(Chat, lambda _: {"messages": [AIMessage("marmalade")]}, memory.checkpointer(inner))
    for text in [CARD, "two"]:
        graph.invoke(user_says(text), T)
    assert texts(graph) == ["[CARD]", "marmalade", "two", "marmalade"]
    assert inner.transcript_entries
    assert "marmalade" not in repr(vars(inner))


def test_a_saver_with_async_methods_only(memory):
    backing = InMemorySaver()
    names = ["aget_tuple", "aput", "aput_writes", "adelete_thread", "alist"]
    only_async = type(
        "OnlyAsync", (BaseCheckpointSaver,), {name: staticmethod(getattr(backing, name)) for name in names}
    )()
    graph = Agent(memory, memory.checkpointer(only_async)).graph
    asyncio.run(graph.ainvoke(user_says("one"), T))
    assert texts(graph) == ["one", "Noted."]
    memory.user("alice").erase()
    assert [*backing.list(None)] == []


@pytest.mark.parametrize(
    "delete",
    [lambda user: user.erase(), lambda user: user.forget(thread="t"), lambda user: user.forget(user.facts()[0].id)],
)
def test_deletion_reaches_the_inner_saver(memory, alice, saver, folder, delete):
    agent = Agent(memory, saver)
    agent.say("I love jazz", thread="t")
    assert stored(saver, folder)
    receipt = delete(alice)
    assert (receipt.complete, receipt.deleted["thread"]) == (True, 1)
    assert not any("saver" in each for each in receipt.not_reached)
    assert (stored(saver, folder), texts(agent.graph)) == (0, [])


def test_a_saver_out_of_reach_loses_its_keys_and_is_cleared_later(open_memory, memory, folder):
    saver = memory.checkpointer(sqlite_saver(folder))
    agent = Agent(memory, saver)
    agent.say("one", thread="t")
    assert "out of reach" in open_memory().user("alice").erase().not_reached[0]
    assert texts(agent.graph) == []
    assert stored(saver, folder)
    memory.sweep()
    assert not stored(saver, folder)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("when", ["before the first put", "in the model's call"])
def test_a_run_that_began_before_an_erasure_writes_nothing(memory, alice, saver, folder, monkeypatch, durability, when):
    def erase_and_come_back():
        alice.erase()
        alice.remember("I live in Porto")

    alice.remember("I love jazz")
    agent, load = Agent(memory, saver), saver._inner.saver.get_tuple
    if when == "before the first put":
        monkeypatch.setattr(
            saver._inner.saver, "get_tuple", lambda where: erase_and_come_back() or load(where), raising=False
        )
    else:
        agent.reply = lambda: erase_and_come_back() or "Noted."
    state = agent.graph.invoke(user_says("I prefer aisle seats"), T, durability=durability)
    monkeypatch.undo()
    assert state["memory_erased"]
    assert agent.block == "" or when == "in the model's call"
    assert (stored(saver, folder), journal(alice), alice.export()["thread"]) == (0, [], [])


def test_a_subgraph_that_starts_after_an_erasure_writes_nothing(memory, alice, saver, folder):
    builder = StateGraph(MemoryState).add_sequence(
        [("erase", lambda _: alice.erase() and {}), ("inner", Agent(memory).graph)]
    )
    assert builder.add_edge(START, "erase").compile(saver).invoke(user_says("one"), T)["memory_erased"]
    assert (stored(saver, folder), journal(alice)) == (0, [])


def test_a_thread_expires_whole_from_its_last_use_or_at_its_maximum_age(open_memory, clock):
    memory = open_memory(
        retention=Retention(thread=Policy(timedelta(days=30), max_age=timedelta(days=50)), sweep_every=None)
    )
    agent = Agent(memory, memory.checkpointer())
    agent.say("idle", thread="idle")
    for _ in range(2):
        agent.say("busy", thread="t")
        clock.advance(days=20)
    assert (len(texts(agent.graph)), texts(agent.graph, config(thread="idle"))) == (4, [])
    assert memory.sweep() == {"thread": 1}
    agent.say("busy", thread="t")
    clock.advance(days=10)
    agent.say("anew", thread="t")
    assert texts(agent.graph) == ["anew", "Noted."]


def test_the_export_shows_threads_masked_unless_asked(memory, alice, saver):
    Agent(memory, saver).say(f"Mail kim@example.com {CARD}", thread="t")
    assert "kim@" not in exported(alice)
    for unmask, text in [(False, "Mail [EMAIL_1] [CARD]"), (True, "Mail kim@example.com [CARD]")]:
        assert alice.export(unmask_threads=unmask)["thread"][0]["state"]["messages"][0] == {
            "role": "user",
            "text": text,
        }


def test_an_unwrapped_checkpointer_is_warned_of_once(memory, recwarn):
    Agent(memory, memory.checkpointer()).say("one")
    assert not recwarn.list
    agent = Agent(memory, InMemorySaver())
    agent.say("one")
    agent.say("two")
    assert ["memory.checkpointer(" in str(w.message) for w in recwarn if w.category is PrivacyWarning] == [True]


@pytest.mark.filterwarnings("ignore:.*checkpointer")
def test_threads_from_before_the_wrapping_are_reported_and_adopted(memory, folder):
    plain = sqlite_saver(folder)
    plain.conn.execute("PRAGMA secure_delete=ON")
    for user, thread in [("alice", "t"), ("bob", "resumed"), ("carol", "carols")]:
        Agent(memory, plain).say(f"marmalade {CARD}", user, thread)
    one_node(MemoryState, lambda _: {}, plain).invoke(
        user_says("marmalade"), {"configurable": {"thread_id": "nameless"}}
    )
    saver = memory.checkpointer(plain)
    agent = Agent(memory, saver)

    receipt = memory.user("carol").erase()
    assert not receipt.complete
    assert "Adopt" in receipt.not_reached[0]
    agent.say("two", "bob", "resumed")
    assert len(agent.prompt) == 3
    with pytest.raises(InputError, match="adopt"):
        agent.say("two", "bob", "nameless")
    assert (saver.adopt(), saver.adopt({"nameless": "dan"})) == (2, 1)
    assert texts(agent.graph) == ["marmalade [CARD]", "Noted."]
    assert len(memory.user("carol").erase().not_reached) == 2
    plain.conn.close()
    assert on_disk(folder, ["marmalade", "nameless"]) == set()


def test_a_value_in_clear_is_not_accepted_from_the_inner_saver(memory):
    inner = InMemorySaver()
    agent = Agent(memory, memory.checkpointer(inner))
    agent.say("one", thread="t")
    inner.blobs.update(dict.fromkeys(inner.blobs, inner.serde.dumps_typed([AIMessage("planted")])))
    with pytest.raises(StoreError, match="altered"):
        agent.graph.get_state(T)


def test_secrets_in_odd_shapes_go_and_names_in_code_stay(memory):
    class Odd(TypedDict):
        odd: dict

    def odd(secret, card):
        return {
            "password": {"old": secret},
            "token": [Extra("x", Decimal(1), {"a"})],
            "pair": {"name": "password", "value": secret},
            "typed": SecretStr(secret),
            "call": AIMessage("", tool_calls=[{"name": "admin", "args": {"pwd": secret}, "id": "1"}]),
            "send": Send("admin", {"type": "reasoning", "data": card}),
            card: 1,
        }

    graph = one_node(Odd, lambda _: {}, memory.checkpointer())
    graph.invoke({"odd": odd("admin", CARD)}, T)
    assert graph.get_state(T).values["odd"] == odd("[SECRET]", "[CARD]")


def test_text_that_turns_out_to_hold_a_secret_is_read_again(memory):
    agent = Agent(memory, memory.checkpointer())
    agent.reply = [calling("login", password="zx81plus")]
    agent.graph.invoke(user_says("Log me in with zx81plus"), T, durability="sync")
    assert texts(agent.graph)[0] == "Log me in with [SECRET]"


def test_a_graph_that_a_node_invokes_after_an_erasure_writes_nothing(memory, alice):
    child = Agent(memory, memory.checkpointer())

    def parent(_):
        alice.erase()
        child.say("I love jazz")

    one_node(MemoryState, parent, memory.checkpointer()).invoke(user_says("one"), T)
    assert child.state["memory_erased"]
    assert not any(alice.export().values())


def test_a_token_goes_from_a_key_and_from_fields_that_are_usually_the_machines(memory):
    class State(MemoryState):
        data: dict

    token = "ghp_" + "aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5"
    graph = StateGraph(State).add_node("a", lambda _: {}).add_edge(START, "a").compile(memory.checkpointer())
    for data, stored in [
        ({token: "ok"}, {"[SECRET]": "ok"}),
        ({"status": token, "signature": "4111111111111111"}, {"status": "[SECRET]", "signature": "[CARD]"}),
        ({"status": "in_transit", "sha256_of_part_2": 1}, {"status": "in_transit", "sha256_of_part_2": 1}),
    ]:
        graph.invoke({"messages": [], "data": data}, thread := config())
        assert graph.get_state(thread).values["data"] == stored
