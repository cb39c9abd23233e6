"""A chat in which nothing leaves the machine. It needs Ollama, and `pip install langchain-ollama`.

    ollama pull qwen3:0.6b
    python examples/local_chat.py [MODEL]

Type /facts to see what is remembered, /erase to delete everything, and Ctrl-D to leave.
Set MEMVEIL_OLLAMA=qwen3:0.6b to have the redactor ask a model too.
"""

import sys
import uuid

from langchain_ollama import ChatOllama
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState

llm = ChatOllama(model=sys.argv[1] if len(sys.argv) > 1 else "qwen3:0.6b", reasoning=False, num_predict=200)
memory = Memory("agent-memory")


def agent(state: MemoryState):
    return {"messages": [llm.invoke(memory.prompt(state, system="You are a helpful assistant."))]}


graph = (
    StateGraph(MemoryState)
    .add_sequence(
        [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    )
    .add_edge(START, "inject")
    .compile(checkpointer=InMemorySaver())
)

with memory:
    me, thread = memory.user("me"), uuid.uuid4().hex
    print("you> ", end="", flush=True)
    for line in map(str.strip, sys.stdin):
        if line == "/facts":
            print(*(f"- {fact.text}" for fact in me.facts()), sep="\n")
        elif line == "/erase":
            print(me.erase())
            thread = uuid.uuid4().hex
        elif line:
            state = graph.invoke(
                {"messages": [("user", line)]}, {"configurable": {"thread_id": thread, "user_id": "me"}}
            )
            print("agent>", state["messages"][-1].text)
        print("you> ", end="", flush=True)
