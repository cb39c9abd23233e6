"""A support agent with its own state class, system prompt and tool loop. The lines marked + add memory."""

from dataclasses import dataclass

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from memveil import Memory, MemoryState  # +

memory = Memory("agent-memory", tool_excerpts={"find_order": 500})  # +


class SupportState(MemoryState):  # + it extended MessagesState
    shop: str


@dataclass
class Context:
    user_id: str


@tool
def find_order(email: str) -> str:
    """Look up a customer's latest order."""
    return f"Order 1042 for {email}: a teapot, arriving on Friday."


def scripted_model(prompt):
    """Stands in for llm.bind_tools([find_order]).invoke."""
    if prompt[-1].type == "tool":
        return AIMessage("Your teapot arrives on Friday.")
    if "@" in prompt[-1].text:
        call = {"name": "find_order", "args": {"email": prompt[-1].text.split()[-1]}, "id": "call-1"}
        return AIMessage("", tool_calls=[call])
    return AIMessage(f"My system message is:\n{prompt[0].text}")


def agent(state: SupportState):
    prompt = memory.prompt(state, system=f"You are the support agent of {state['shop']}.")  # +
    return {"messages": [scripted_model(prompt)]}


builder = StateGraph(SupportState, context_schema=Context)
builder.add_sequence([("inject", memory.inject), ("agent", agent)])  # +
builder.add_node("tools", ToolNode([find_order]))
builder.add_sequence([("flush", memory.flush), ("consolidate", memory.consolidate)])  # +
builder.add_edge(START, "inject")  # + it led to "agent"
builder.add_conditional_edges("agent", tools_condition, {"tools": "tools", "__end__": "flush"})  # + it led to END
builder.add_edge("tools", "agent")
graph = builder.compile()

for thread, text in [("monday", "Where is my order? I used maria@example.com"), ("tuesday", "Any news of the teapot?")]:
    turn = {"messages": [("user", text)], "shop": "Leaf & Kettle"}
    state = graph.invoke(turn, {"configurable": {"thread_id": thread}}, context=Context(user_id="customer-7"))
    print(f"user: {text}\nagent: {state['messages'][-1].text}\n")

memory.close()
