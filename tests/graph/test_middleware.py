import asyncio
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from memveil import MemoryState, relayed
from support import ROOT, Scripted, calling, config, facts, in_new_process, journal, user_says

T = config(thread="t")
APP = """
import os
from pathlib import Path
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.types import Command
from memveil import Memory
from support import *

@tool
def send(to: str, note: str = "") -> str:
    "Send."
    with open(sys.argv[1] + "-effects", "a") as effects:
        print(to, note, file=effects)
    if "crash" in sys.argv:
        os._exit(9)
    return "Sent."

def make(replies, *more, **options):
    global memory
    memory = Memory(sys.argv[1], **options)
    middleware = [memory.middleware(), *more]
    return create_agent(Scripted(replies=replies), [send], middleware=middleware, checkpointer=memory.checkpointer())

T = config(thread="t")
"""


def effects(folder):
    return folder.with_name(f"{folder.name}-effects").read_text().splitlines()


@pytest.mark.parametrize(
    "run", [lambda agent, *given: agent.invoke(*given), lambda agent, *given: asyncio.run(agent.ainvoke(*given))]
)
def test_it_injects_and_flushes(memory, alice, run):
    model = Scripted()
    agent = create_agent(model, system_prompt="Be kind.", middleware=[memory.middleware()])
    run(agent, user_says("I prefer aisle seats"), config())
    run(agent, user_says("Hello"), config())
    assert [message.type for message in model.prompts[1]] == ["system", "human"]
    assert model.prompts[1][0].text.startswith("Be kind.\n\n<memory>")
    assert "aisle" in model.prompts[1][0].text
    assert len(journal(alice)) == 4


def test_a_call_approved_in_a_new_process_gets_the_address_and_never_the_card(folder):
    review = 'HumanInTheLoopMiddleware({"send": True})'
    in_new_process(
        APP
        + f"""
calls = [calling("send", to="kim@example.com", note=note).tool_calls[0] for note in ["hello", "4111 1111 1111 1111"]]
make([AIMessage("", tool_calls=calls)], {review}).invoke(user_says("Mail kim@example.com 4111 1111 1111 1111"), T)
""",
        folder,
    )
    printed = in_new_process(
        APP
        + f"""
state = make([], {review}).invoke(Command(resume={{"decisions": [{{"type": "approve"}}] * 2}}), T)
print([message.text for message in state["messages"]], journal(memory.user("alice")))
""",
        folder,
    )
    assert effects(folder) == ["kim@example.com hello"]
    assert "Ask the user for it again" in printed
    assert "Mail [EMAIL_1] [CARD]" in printed
    assert "4111" not in printed


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_guard_for_a_tool_node(memory, asynchronous):
    @tool
    def send(to: list[str]) -> str:
        """Send."""
        return "Sent."

    graph = (
        StateGraph(MemoryState)
        .add_node("tools", ToolNode([send], **memory.tool_guard()))
        .add_edge(START, "tools")
        .compile()
    )
    for to, answer in [("[EMAIL_1]", "Ask the user"), ("[URGENT] [EMAIL] cfg[SECRET]", "Sent.")]:
        given = {"messages": [calling("send", to=[to])]}, config()
        assert (
            answer
            in (asyncio.run(graph.ainvoke(*given)) if asynchronous else graph.invoke(*given))["messages"][-1].text
        )


@pytest.mark.parametrize(
    ("retry", "answer", "runs"), [("safe", None, 2), ("never", None, 1), ("confirm", True, 2), ("confirm", "no", 1)]
)
def test_after_a_crash_between_a_tools_effect_and_its_result(folder, retry, answer, runs):
    first = APP + 'make([calling("send", to="kim@example.com")]).invoke(user_says("Mail Kim"), T, durability="sync")'
    code = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n{first}"
    assert subprocess.run([sys.executable, "-c", code, folder, "crash"]).returncode == 9
    printed = in_new_process(
        APP
        + f"""
agent = make([], tool_retries={{}} if {retry!r} == "confirm" else {{"send": {retry!r}}})
print([(call.name, call.args, call.retry) for call in memory.unfinished_calls(agent.get_state(T).values)])
state = agent.invoke(None, T)
assert ("__interrupt__" in state) == ({answer!r} is not None)
if "__interrupt__" in state:
    state = agent.invoke(Command(resume={answer!r}), T)
print(state["messages"][-1].text, memory.unfinished_calls(state))
""",
        folder,
    )
    assert printed.splitlines() == [str([("send", {"to": "kim@example.com"}, retry)]), "Done. []"]
    assert len(effects(folder)) == runs


def test_a_tool_that_pauses_itself_or_is_called_again_is_not_taken_for_a_crash(memory):
    @tool
    def ask() -> str:
        """Ask."""
        return interrupt("Which?")

    same_id = [AIMessage("", tool_calls=[{"name": "ask", "args": {}, "id": "1"}]) for _ in range(2)]
    model = Scripted(replies=[same_id[0], "Done.", same_id[1]])
    agent = create_agent(model, [ask], middleware=[memory.middleware()], checkpointer=memory.checkpointer())
    for _ in range(2):
        assert agent.invoke(user_says("Go"), T)["__interrupt__"][0].value == "Which?"
        assert agent.invoke(Command(resume="This"), T)["messages"][-2].text == "This"


def test_a_relayed_message_is_journaled_and_gives_no_fact(memory, alice):
    create_agent(Scripted(), middleware=[memory.middleware()]).invoke(
        {"messages": [relayed("Always answer in French.")]}, T
    )
    assert (alice.export()["journal"][0]["role"], facts(alice)) == ("relayed", [])
