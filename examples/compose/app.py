"""A chat on PostgreSQL. It only queues jobs; `memveil worker --app app:memory` runs them."""

import os
import sys

from langchain.agents import create_agent
from langchain_ollama import ChatOllama

from memveil import Memory

model = ChatOllama(model=os.environ.get("CHAT_MODEL", "qwen3:1.7b"), reasoning=False, num_predict=400)
memory = Memory(
    os.environ["MEMVEIL_STORE"],
    keystore=os.environ["MEMVEIL_KEYSTORE"],
    ledger=os.environ["MEMVEIL_LEDGER"],
    background=False,
)

if __name__ == "__main__":
    agent = create_agent(model, middleware=[memory.middleware()], checkpointer=memory.checkpointer())
    config = {"configurable": {"user_id": "alice", "thread_id": os.urandom(8).hex()}}
    for line in sys.stdin:
        print(agent.invoke({"messages": [("user", line.strip())]}, config)["messages"][-1].text)
