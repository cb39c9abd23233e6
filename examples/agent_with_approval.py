"""A prebuilt agent that asks before it sends mail, and deletes everything when the user says so."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import Command

from memveil import Memory
from scripted_model import scripted


@tool
def send_receipt(to: str) -> str:
    """Send the user's receipt."""
    return f"Sent to {to}."


model = scripted(
    AIMessage("", tool_calls=[{"name": "send_receipt", "args": {"to": "kim@example.com"}, "id": "1"}]),
    "Your receipt is on its way.",
    AIMessage("", tool_calls=[{"name": "delete_everything", "args": {}, "id": "2"}]),
    "It is all gone.",
)

with Memory("agent-memory") as memory:
    agent = create_agent(
        model,
        [send_receipt, *memory.tools()],
        middleware=[memory.middleware(), HumanInTheLoopMiddleware({"send_receipt": True})],
        checkpointer=memory.checkpointer(),
    )
    config = {"configurable": {"thread_id": "approval", "user_id": "kim"}}
    for text in ["I paid with 4111 1111 1111 1111. Send the receipt to kim@example.com.", "Now delete everything."]:
        agent.invoke({"messages": [("user", text)]}, config)  # pauses for approval
        state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)

    for message in state["messages"]:
        print(f"{message.type}: {message.text or message.tool_calls[0]['name']}")
