"""A deep agent whose subagent sends mail. Neither model sees the address. It needs the deepagents package."""

from deepagents import create_deep_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from memveil import Memory
from scripted_model import scripted


@tool
def send_mail(to: str) -> str:
    """Send the invitation."""
    print(f"The tool mails {to}")
    return "Sent."


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": name}])


with Memory("agent-memory") as memory:
    mailer = {
        "name": "mailer",
        "description": "Sends mail.",
        "system_prompt": "You send mail.",
        "model": scripted(calling("send_mail", to="[EMAIL_1]"), "Sent."),
        "tools": [send_mail],
        "middleware": [memory.middleware(veil=True)],
    }
    agent = create_deep_agent(
        scripted(calling("task", description="Invite [EMAIL_1].", subagent_type="mailer"), "I invited [EMAIL_1]."),
        subagents=[mailer],
        middleware=[memory.middleware(veil=True)],
        checkpointer=memory.checkpointer(),
    )
    config = {"configurable": {"thread_id": "invitation", "user_id": "alice"}}
    print(agent.invoke({"messages": ["Invite kim@example.com."]}, config)["messages"][-1].text)
