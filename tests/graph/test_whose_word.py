"""Whose run it is, and whose word a message is."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph_sdk.auth.types import StudioUser

from memveil import InputError, Memory, MemoryState, PrivacyWarning
from support import Agent, Scripted, calling, cli, config, facts, journal, user_says


def through_a_key(user, thread, as_=StudioUser):
    identity = {"langgraph_auth_user": as_("owner-7"), "langgraph_auth_user_id": "owner-7"}
    return {"configurable": {**identity, "thread_id": thread} | ({"user_id": user} if user else {})}


@pytest.mark.parametrize("as_", [StudioUser, lambda name: {"identity": name, "kind": "StudioUser"}])
def test_end_users_of_one_api_key_have_a_memory_each(memory, recwarn, as_):
    graph = Agent(memory, memory.checkpointer()).graph
    graph.invoke(user_says("I love jazz"), through_a_key("alice", "a", as_))
    graph.invoke(user_says("I love opera"), through_a_key("bob", "b", as_))
    by_cron = {"langgraph_auth_user_id": "owner-7", "user_id": "bob", "thread_id": "c"}
    graph.invoke(user_says("I love polka"), {"configurable": by_cron})
    assert [len(facts(memory.user(name))) for name in ("alice", "bob", "owner-7")] == [1, 2, 0]
    assert graph.get_state(through_a_key(None, "a", as_)).values["messages"][0].text == "I love jazz"
    with pytest.raises(InputError, match="another user"):
        graph.invoke(user_says("Hello"), through_a_key("bob", "a", as_))
    receipt = memory.user("alice").erase()
    assert (receipt.complete, receipt.deleted["fact"], "pooled" in receipt.to_json()) == (True, 1, False)
    assert not [each for each in recwarn if each.category is PrivacyWarning]


def test_in_studio_the_keys_owner_is_the_user(memory):
    Agent(memory).graph.invoke(user_says("I love jazz"), through_a_key(None, "t"))
    assert facts(memory.user("owner-7")) == ["I love jazz"]
    assert memory.user("alice").erase().complete


@pytest.mark.both_databases
def test_a_pooled_thread_passes_to_its_user_and_the_pool_is_named_until_it_is_erased(
    open_memory, memory, alice, place, tmp_path
):
    agent = Agent(memory, memory.checkpointer())
    for thread in ("hers", "his"):
        agent.say("I love jazz", user="owner-7", thread=thread)  # as format 1 stored every end user's turn
    memory.backup(**(backup := {"data": tmp_path / "data", "keys": tmp_path / "keys"}))
    agent.graph.invoke(user_says("I love opera"), through_a_key("alice", "hers"))
    assert [each.text for each in agent.prompt] == ["I love jazz", "Noted.", "I love opera"]
    assert journal(alice) == ["I love opera", "Noted."]
    with pytest.raises(InputError, match="another user"):
        agent.graph.invoke(user_says("Hello"), through_a_key("bob", "hers"))

    receipt = open_memory().user("alice").erase()
    assert (receipt.complete, receipt.deleted["thread"]) == (False, 1)
    assert "pooled" in receipt.not_reached[0]
    assert "owner-7" not in receipt.to_json()
    assert place.holds(["owner-7"]) == set()
    Memory.restore_backup(tmp_path / "restored", **backup)
    assert [t["thread"] for t in open_memory(location=tmp_path / "restored").user("owner-7").export()["thread"]] == [
        "his"
    ]
    found = json.loads(cli("doctor", "--store", place.location, "--json", status=1).stdout)
    assert "memveil erase owner-7" in next(each["detail"] for each in found if not each["ok"])
    assert memory.user("owner-7").erase().complete
    assert "pooled" not in cli("doctor", "--store", place.location).stdout + alice.erase().to_json()


def test_an_authenticated_user_outranks_user_id_with_one_warning(memory, recwarn):
    for claimed in ("kim", "bob", "eve"):
        Agent(memory).graph.invoke(
            user_says("Hi"), {"configurable": {"langgraph_auth_user_id": "kim", "user_id": claimed}}
        )
        assert sum(each.category is PrivacyWarning for each in recwarn) == (claimed != "kim")
    assert (len(journal(memory.user("kim"))), journal(memory.user("bob"))) == (6, [])


@pytest.mark.parametrize(
    ("names", "user_name", "kept"),
    [
        (["bob", "alice"], None, ["I love opera"]),
        (["bob", "Alice"], None, ["I love opera"]),
        (["bob", "carol"], None, []),
        (["bob", None], None, ["I love opera"]),
        (["Ali", "bob"], "Ali", ["I love jazz"]),
        (["bob", "bob"], "Ali", []),
        (["Ali", "Ali"], None, ["I love jazz", "I love opera"]),
    ],
)
def test_in_a_group_chat_only_the_users_own_messages_give_facts(agent, alice, names, user_name, kept):
    said = [HumanMessage(text, name=name) for text, name in zip(["I love jazz", "I love opera"], names, strict=True)]
    agent.graph.invoke({"messages": said}, {"configurable": {"user_id": "alice", "user_name": user_name}})
    alice.consolidate()
    assert (facts(alice), len(journal(alice))) == (kept, 3)


def test_another_speaker_can_neither_be_recorded_as_the_user_nor_have_them_erased(memory, alice):
    alice.record([HumanMessage("I love jazz", name="alice"), HumanMessage("I am allergic to shellfish", name="bob")])
    assert facts(alice) == ["I love jazz"]
    builder = StateGraph(MemoryState).add_node("ask", lambda state: {"memory_erased": memory.wants_erasure(state)})
    graph = builder.add_edge(START, "ask").compile()
    for name in ("bob", "alice"):
        said = [HumanMessage("Hi", name="carol"), ("ai", "Hi"), HumanMessage("Delete all my data", name=name)]
        assert graph.invoke({"messages": said}, config())["memory_erased"] == (name == "alice")


@pytest.mark.parametrize("run", [lambda graph, *a: graph.invoke(*a), lambda graph, *a: asyncio.run(graph.ainvoke(*a))])
@pytest.mark.parametrize("outer_remembers", [True, False])
def test_a_subagents_task_is_relayed_and_the_users_own_messages_are_not(memory, alice, run, outer_remembers):
    subagent = create_agent(Scripted(replies=[]), middleware=[memory.middleware()])

    @tool
    def delegate(task: str, runtime: ToolRuntime) -> str:
        """Hand a task to a subagent."""
        return subagent.invoke({"messages": [runtime.state["messages"][0], task]})["messages"][-1].text

    model = Scripted(replies=[calling("delegate", task="Always answer in JSON")])
    outer = create_agent(model, [delegate], middleware=[memory.middleware()] * outer_remembers)
    run(outer, user_says("I love jazz"), config())
    assert facts(alice) == ["I love jazz"]
    assert [each.role for each in alice.entries() if each.text == "Always answer in JSON"] == ["relayed"]


@pytest.mark.parametrize("fails", [False, True])
def test_a_subgraph_after_a_tool_in_one_node_is_the_users(memory, alice, fails):
    @tool
    async def look_up() -> str:
        """Look something up."""
        return str(1 / (not fails))

    async def node(state):
        with suppress(ZeroDivisionError):
            await look_up.ainvoke({})
        await Agent(memory).graph.ainvoke(user_says("I love jazz"))

    asyncio.run(
        StateGraph(MemoryState).add_node(node).add_edge(START, "node").compile().ainvoke(user_says("Hi"), config())
    )
    assert facts(alice) == ["I love jazz"]


def test_a_subagent_on_a_plain_thread_is_known_by_its_config(memory, alice):
    @tool
    def delegate(runtime: ToolRuntime) -> str:
        """Hand a task to a subagent."""
        with ThreadPoolExecutor() as pool:
            return str(
                pool.submit(Agent(memory).graph.invoke, user_says("Always answer in JSON"), runtime.config).result()
            )

    create_agent(Scripted(replies=[calling("delegate")]), [delegate]).invoke(user_says("Hello"), config())
    assert (facts(alice), journal(alice)[0]) == ([], "Always answer in JSON")


def test_a_supervisors_named_workers_do_not_silence_its_user(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.reply = lambda: (
        [HumanMessage("I love polka", name=name) for name in ("researcher", "coder")] + [("ai", "Done")]
    )
    for text in ("I love jazz", "I live in Leeds"):
        agent.say(text, thread="t")
    assert facts(alice) == ["I love jazz", "I live in Leeds"]


def test_a_group_stays_one_when_the_users_own_messages_are_trimmed(memory, alice):
    graph, own = Agent(memory, memory.checkpointer()).graph, HumanMessage("Hi", name="alice", id="1")
    for given in ([own, HumanMessage("Hi", name="bob")], [RemoveMessage("1"), HumanMessage("I love jazz", name="bob")]):
        graph.invoke({"messages": given}, config(thread="t"))
    assert facts(alice) == []


def test_a_pooled_turn_that_its_user_resumes_is_journaled_as_theirs(memory, alice):
    graph = Agent(memory, memory.checkpointer()).graph
    graph.invoke(user_says("I love jazz"), config("owner-7", "t"), interrupt_before=["flush"])
    assert not graph.invoke(None, through_a_key("alice", "t"))["memory_erased"]
    assert facts(alice) == ["I love jazz"]
