"""Streams a reply token by token, with the app's own async saver wrapped."""

import asyncio

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState
from scripted_model import scripted

llm = scripted("An aisle seat it is.")
memory = Memory("agent-memory")


async def agent(state: MemoryState):
    return {"messages": [await llm.ainvoke(await memory.aprompt(state))]}


async def main():
    nodes = [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    async with AsyncSqliteSaver.from_conn_string("agent-memory/checkpoints.db") as saver:
        graph = (
            StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile(memory.checkpointer(saver))
        )
        config = {"configurable": {"thread_id": "streaming", "user_id": "kim"}}
        async for token, _ in graph.astream({"messages": ["I prefer aisle seats."]}, config, stream_mode="messages"):
            print(token.text, end="|", flush=True)
        print("\n", await asyncio.to_thread(memory.user("kim").erase))


with memory:
    asyncio.run(main())
