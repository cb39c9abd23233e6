"""An app for `langgraph dev`, run from this folder. A server takes its saver and store from langgraph.json."""

from contextlib import asynccontextmanager

from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState

memory = Memory("agent-memory")


@asynccontextmanager
async def checkpointer():
    yield memory.checkpointer()


@asynccontextmanager
async def store():
    yield memory.store()


async def agent(state: MemoryState):
    prompt = await memory.aprompt(state)  # a real app passes this to llm.ainvoke
    return {"messages": [AIMessage(f"My prompt begins:\n{prompt[0].text}")]}


nodes = [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile()
