"""Writes a store in the present format, and its export, to a folder: python make.py FOLDER"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from memveil import Memory, MemoryState


class Trip(BaseModel):
    destination: str


folder = Path(sys.argv[1])
with Memory(
    folder, key=bytes(32), ledger=folder / "ledger", cards=[Trip], clock=lambda: datetime(2026, 3, 2, 9, tzinfo=UTC)
) as memory:
    nodes = [("inject", memory.inject), ("agent", lambda _: {"messages": [("ai", "Noted.")]}), ("flush", memory.flush)]
    graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile(memory.checkpointer())
    graph.invoke(
        {"messages": ["Call me Sam. 我对花生过敏。"]}, {"configurable": {"user_id": "alice", "thread_id": "t"}}
    )
    memory.store().put(("alice", "notes"), "k", {"mail": "kim@example.com"})
    memory.user("alice").add_document("# Care\n\nAsk kim@example.com.", title="Manual")
    memory.user("alice").set_card(Trip(destination="Japan"))
    memory.user("alice").consolidate()
    memory.team("qa").add("alice", role="writer")
    memory.team("qa").remember("Releases freeze on Thursdays", by="alice", why="Outages")
    memory.user("bob").erase(stop_remembering=True)
    (folder / "export.json").write_text(json.dumps(memory.user("alice").export(), ensure_ascii=False, indent=1) + "\n")
for lock in folder.rglob("create.lock"):
    lock.unlink()
