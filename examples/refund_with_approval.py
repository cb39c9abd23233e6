"""An approval for a call that holds an account number, which memveil never writes. There are two ways to let it run."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import Command

from memveil import Memory, Redactor
from scripted_model import scripted

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@tool
def refund(account_number: str) -> str:
    """Refund the user's order."""
    return f"Refunded to the account that ends in {account_number[-2:]}."


def paused(memory, thread):
    call = {"name": "refund", "args": {"account_number": "48213377"}, "id": "1"}
    agent = create_agent(
        scripted(AIMessage("", tool_calls=[call]), "Your refund is on its way."),
        [refund],
        middleware=[memory.middleware(), HumanInTheLoopMiddleware({"refund": True})],
        checkpointer=memory.checkpointer(),
    )
    state = agent.invoke(
        {"messages": [("user", "My account number is 48213377, refund please")]}, {"configurable": thread}
    )
    return agent, state["__interrupt__"][0].value


# 1. Supply the number again when you resume. It is used in that run only, and is still never written.
with Memory("agent-memory") as memory:
    thread = {"thread_id": "supplied", "user_id": "kim"}
    agent, request = paused(memory, thread)
    print("will be missing:", request["memveil_missing"])
    state = agent.invoke(APPROVE, {"configurable": thread | {"memory_supply": {"BANK_ACCOUNT": "48213377"}}})
    print("supplied:", state["messages"][-2].text)

# 2. Or mask the type. The thread then keeps the number, encrypted, and long-term memory only a placeholder.
with Memory("masking-memory", redactor=Redactor(actions={"BANK_ACCOUNT": "mask"})) as memory:
    thread = {"thread_id": "masked", "user_id": "kim"}
    agent, request = paused(memory, thread)
    print("masked:", agent.invoke(APPROVE, {"configurable": thread})["messages"][-2].text)
