"""A value to destroy is gone after a pause. The pause says so, and the resuming call may supply it."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from memveil import InputError, Redactor
from support import Scripted, calling, config, user_says

T = config(thread="t")
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
NUMBER = "48213377"


def supplying(**values):
    return {"configurable": T["configurable"] | {"memory_supply": values}}


def paused(memory, arguments=None):
    refunded = []

    @tool
    def refund(account_number: int, new_account_number: int = 0) -> str:
        """Refund an order."""
        refunded.extend(filter(None, [account_number, new_account_number]))
        return f"Sent {account_number} its money."

    model = Scripted(replies=[calling("refund", **arguments or {"account_number": NUMBER})], prompts=[])
    middleware = [memory.middleware(), HumanInTheLoopMiddleware({"refund": True})]
    agent = create_agent(model, [refund], middleware=middleware, checkpointer=memory.checkpointer())
    (pause,) = agent.invoke(user_says(f"My account number is {NUMBER}, refund please"), T)["__interrupt__"]
    return agent, pause.value, refunded


def test_the_pause_says_what_will_be_missing_and_without_it_the_tool_does_not_run(memory):
    agent, shown, refunded = paused(memory)
    for value in (shown, agent.get_state(T).interrupts[0].value):
        assert value["memveil_missing"] == ["BANK_ACCOUNT"]
        assert "[BANK_ACCOUNT] is not kept through this pause" in value["action_requests"][0]["description"]
    assert "was not run" in agent.invoke(APPROVE, T)["messages"][-2].text
    assert refunded == []


@pytest.mark.parametrize("is_async", [False, True])
def test_a_supplied_value_runs_the_tool_and_is_never_written(memory, alice, is_async):
    agent, _, refunded = paused(memory)
    settings = supplying(BANK_ACCOUNT=NUMBER)
    state = asyncio.run(agent.ainvoke(APPROVE, settings)) if is_async else agent.invoke(APPROVE, settings)
    assert (refunded, NUMBER in state["messages"][-2].text) == ([int(NUMBER)], True)
    stored = json.dumps(alice.export(everything=True)) + repr([*agent.get_state_history(T)])
    assert ("Sent [BANK_ACCOUNT] its money" in stored, NUMBER in stored) == (True, False)


@pytest.mark.parametrize(("values", "expected"), [(NUMBER, []), ([NUMBER, "55501234"], [int(NUMBER), 55501234])])
def test_two_places_take_two_values_in_order(memory, values, expected):
    agent, _, refunded = paused(memory, {"account_number": NUMBER, "new_account_number": "55501234"})
    agent.invoke(APPROVE, supplying(BANK_ACCOUNT=values))
    assert refunded == expected


def test_a_type_that_is_masked_needs_no_supplying(open_memory):
    agent, shown, refunded = paused(open_memory(redactor=Redactor(actions={"BANK_ACCOUNT": "mask"})))
    agent.invoke(APPROVE, T)
    assert ("memveil_missing" in shown, refunded) == (False, [int(NUMBER)])
    with pytest.raises(InputError, match="memory_supply"):
        agent.invoke(user_says("Again"), supplying(BANK_ACCOUNT=NUMBER))


@pytest.mark.parametrize(("asked", "is_told"), [("Charge 4111 1111 1111 1111?", True), ("Go on?", False)])
def test_an_apps_own_interrupt_is_told_too(memory, asked, is_told):
    builder = StateGraph(MessagesState).add_node("ask", lambda _: interrupt(asked)).add_edge(START, "ask")
    (pause,) = builder.compile(memory.checkpointer()).invoke(user_says("Pay"), T)["__interrupt__"]
    assert (pause.value.startswith(asked), pause.value != asked) == (True, is_told)
