"""Writes a store with every layer, and its export, to a folder: python make.py FOLDER

With a second argument, the store goes to that folder or URL, and a backup and the facts go to the first as well.
It runs under every release.
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel

from memveil import Memory, MemoryState, Policy


class Trip(BaseModel):
    destination: str


@tool
def look_up(order: str) -> str:
    """Where an order is."""
    return "It has left the depot."


def converse(memory):
    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {"order": "A1"}, "id": "1"}])
    nodes = [
        ("inject", memory.inject),
        ("ask", lambda _: {"messages": [call]}),
        ("tools", ToolNode([look_up], **memory.tool_guard())),
        ("answer", lambda _: {"messages": [("ai", "Noted.")]}),
        ("flush", memory.flush),
    ]
    graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile(memory.checkpointer())
    graph.invoke(
        {"messages": ["Call me Sam. 我对花生过敏。"]}, {"configurable": {"user_id": "alice", "thread_id": "t"}}
    )


def fill(memory):
    alice, team = memory.user("alice"), memory.team("qa")
    converse(memory)
    alice.record([f"The kiln cracked again on firing number {n}, near the door." for n in range(12)], thread="kiln")
    alice.pin(alice.edit(alice.remember("I prefer tea").id, "I prefer coffee").id)
    alice.forget(alice.record(["The glaze ran"])[0].id, soft=True)
    alice.set_retention(journal=Policy(timedelta(days=60)))
    memory.store().put(("alice", "notes"), "k", {"mail": "kim@example.com"}, ttl=600)
    alice.add_document("# Care\n\nAsk kim@example.com.", title="Manual")
    alice.set_card(Trip(destination="Japan"))
    alice.consolidate()
    alice.record(["I live in Porto. My neighbour is at 12 Baker Street, on (415) 555-0132.", "I live in Braga now."])
    if hasattr(alice, "arecord"):  # from format 2
        alice.record(["Which kibble is easiest to chew? Our old greyhound lost half her teeth."], tags=["dog"])
    alice.recall("pottery")  # which makes the vectors
    team.add("alice", role="writer")
    team.remember("Releases freeze on Thursdays", by="alice", why="Outages")
    memory.user("bob").record(["Hello"])
    (folder / "receipt.json").write_text(memory.user("bob").erase(stop_remembering=True).to_json() + "\n")
    memory.user("carol").legal_hold()
    (folder / "export.json").write_text(json.dumps(alice.export(), ensure_ascii=False, indent=1) + "\n")


def back_up(memory):
    memory.user("dora").record(["I love jazz"])
    memory.backup(data=folder / "data backup", keys=folder / "keys backup")
    memory.user("dora").erase()
    (folder / "facts.json").write_text(json.dumps([[each.id, each.text] for each in memory.user("alice").facts()]))


folder, now = Path(sys.argv[1]), datetime(2026, 3, 2, 9, tzinfo=UTC)
options = {"key": bytes(32), "ledger": folder / "ledger", "cards": [Trip], "clock": lambda: now, "background": False}
with Memory(sys.argv[-1], **options) as opened:
    fill(opened)
    if len(sys.argv) > 2:
        back_up(opened)
for file in (each for name in ("create.lock", "reserve") for each in folder.rglob(name)):
    file.unlink()
