"""The smallest graph with memory. It needs no server: a stand-in for the chat model shows what it was given."""

from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState

memory = Memory("agent-memory")


def agent(state: MemoryState):
    prompt = memory.prompt(state)  # a real app passes this to llm.invoke
    print(*(f"{message.type}: {message.text}" for message in prompt), sep="\n", end="\n\n")
    return {"messages": [AIMessage("Noted.")]}


graph = (
    StateGraph(MemoryState)
    .add_sequence(
        [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    )
    .add_edge(START, "inject")
    .compile()
)

for thread, text in [("t1", "Keep answers short. I am allergic to peanuts."), ("t2", "Any ideas for dinner?")]:
    graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread, "user_id": "alice"}})

print(memory.user("alice").erase())
memory.close()
