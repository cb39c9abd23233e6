"""Canaries in every place that LangGraph stores, then a search of every file, log and stream."""

import logging
import operator
import sqlite3
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool
from langgraph.channels import EphemeralValue, UntrackedValue
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from memveil import PrivacyWarning
from support import Agent, Scripted, calling, config, on_disk, user_says

PLACES = [
    "input",
    "argument",
    "result",
    "reply",
    "plain",
    "ephemeral",
    "untracked",
    "send",
    "interrupt",
    "resume",
    "error",
    "configurable",
    "metadata",
    "user",
    "thread",
]
CANARY = {place: f"canary-in-{place}" for place in PLACES} | {"email": "kim@example.com", "card": "4111 1111 1111 1111"}


class State(AgentState):
    plain: str
    ephemeral: Annotated[str, EphemeralValue]
    untracked: Annotated[str, UntrackedValue]
    notes: Annotated[list, operator.add]


def run_everywhere(middleware, saver):
    @tool
    def charge(note: str) -> str:
        """Charge."""
        return CANARY["result"] + interrupt(CANARY["interrupt"])

    def fail(state):
        raise RuntimeError(f"{CANARY['error']} {CANARY['card']}")

    model = Scripted(replies=[calling("charge", note=CANARY["argument"]), CANARY["reply"]])
    agent = create_agent(model, [charge], middleware=[middleware], state_schema=State)
    builder = StateGraph(State).add_node("agent", agent).add_node("fail", fail).add_edge(START, "agent")
    graph = builder.add_conditional_edges("agent", lambda _: [Send("fail", {"notes": [CANARY["send"]]})]).compile(saver)
    where = config(CANARY["user"], CANARY["thread"]) | {"metadata": {"note": CANARY["metadata"]}}
    where["configurable"]["setting"] = CANARY["configurable"]
    state = {name: CANARY[name] for name in ["plain", "ephemeral", "untracked"]}
    graph.invoke(user_says(f"{CANARY['input']} {CANARY['email']} {CANARY['card']}") | state, where)
    with pytest.raises(RuntimeError):
        graph.invoke(Command(resume=CANARY["resume"]), where)


def app_saver(folder):
    folder.mkdir(exist_ok=True)
    return SqliteSaver(sqlite3.connect(folder / "app.db", check_same_thread=False))


@pytest.mark.parametrize("embedded", [True, False])
def test_no_canary_is_in_any_file_or_log_and_the_card_is_in_no_checkpoint(memory, folder, caplog, capfd, embedded):
    caplog.set_level(logging.DEBUG)
    saver = memory.checkpointer(None if embedded else app_saver(folder))
    run_everywhere(memory.middleware(), saver)
    assert on_disk(folder, CANARY.values()) == set()
    printed = caplog.text + "".join(capfd.readouterr())
    assert [canary for canary in CANARY.values() if canary in printed] == []
    opened = repr([*saver.list(None)])
    assert [place for place, canary in CANARY.items() if canary not in opened] == ["card"]


def test_control_pii_middleware_with_a_plain_saver_leaks_every_canary(folder):
    run_everywhere(PIIMiddleware("credit_card"), app_saver(folder))
    assert on_disk(folder, CANARY.values()) == set(CANARY.values())


def test_recalled_text_is_in_no_stream_state_or_checkpoint(memory, alice):
    alice.record(["I prefer aisle seats. The kiln cracked."])
    model, saver = Scripted(replies=[calling("search_memory", query="kiln")]), memory.checkpointer()
    agent = create_agent(model, memory.tools(), middleware=[memory.middleware()], checkpointer=saver)
    seen = repr(
        [
            *agent.stream(user_says("Hello"), config(), stream_mode=["values", "updates", "messages", "debug"]),
            *saver.list(None),
        ]
    )
    for recalled in ["aisle", "cracked"]:
        assert recalled in repr(model.prompts)
        assert recalled not in seen


def test_what_teams_documents_and_cards_add_is_in_no_stream_checkpoint_file_or_log(open_memory, folder, caplog):
    class Pet(BaseModel):
        kind: str

    caplog.set_level(logging.DEBUG)
    memory = open_memory(cards=[Pet], checks=[lambda cards: f"Feed the {cards[Pet][0].kind}"])
    (team := memory.team("potters")).add("alice", role="writer")
    team.remember("Releases freeze on Thursdays", by="alice")
    memory.user("alice").set_card(Pet(kind="axolotl"))
    manual = memory.user("alice").add_document("# Use\n\nLevel it.\n\n# Care\n\nThe kiln cracked.", title="Manual")
    model, saver = Scripted(replies=[calling("open_document", id=manual.id, page=1)], prompts=[]), memory.checkpointer()
    agent = create_agent(model, memory.tools(documents=True), middleware=[memory.middleware()], checkpointer=saver)
    modes = ["values", "updates", "messages", "debug"]
    seen = repr([*agent.stream(user_says("Hello"), config(), stream_mode=modes), *saver.list(None)]) + caplog.text
    words = ["potters", "Thursdays", "axolotl", "cracked"]
    assert [word for word in words if word in repr(model.prompts)] == words
    assert ([word for word in words if word in seen], on_disk(folder, words)) == ([], set())


@pytest.mark.parametrize("as_the_apps_own", [False, True])
def test_our_own_model_calls_reach_no_callback_or_stream(open_memory, as_the_apps_own):
    """The control calls the same model from the same node, as an app would."""

    class Watcher(BaseCallbackHandler):
        calls = 0

        def on_chat_model_start(self, *_, **__):
            self.calls += 1

    model, watcher = Scripted(replies=['{"operations": []}'], prompts=[]), Watcher()
    alice = open_memory(model=model).user("alice")
    alice.record(["The kiln cracked."])

    def node(_):
        model.invoke("Hello") if as_the_apps_own else alice.consolidate()

    graph = StateGraph(AgentState).add_node(node).add_edge(START, "node").compile()
    streamed = [*graph.stream(user_says("Hello"), {"callbacks": [watcher]}, stream_mode="messages")]
    assert model.prompts
    assert (watcher.calls, len(streamed)) == (as_the_apps_own, as_the_apps_own)


@pytest.mark.parametrize(("endpoint", "warnings"), [("https://traces.invalid", 1), ("http://127.0.0.1:1984", 0)])
def test_tracing_off_the_machine_is_warned_of_once(memory, recwarn, endpoint, warnings):
    from unittest.mock import Mock

    from langchain_core.tracers import LangChainTracer

    traced = config() | {"callbacks": [LangChainTracer(client=Mock(api_url=endpoint))]}
    for _ in range(2):
        Agent(memory).graph.invoke(user_says("Hello"), traced)
    assert sum(warning.category is PrivacyWarning for warning in recwarn) == warnings
